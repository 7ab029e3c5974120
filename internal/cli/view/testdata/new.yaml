metadata: {namespace: shop, name: orders, generation: 1}
status: {observedGeneration: -1}
