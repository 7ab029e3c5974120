apiVersion: v2
name: worker
description: One Temporal worker, run by Neaptide. Copy it as the start of your own chart.
version: 0.1.0
