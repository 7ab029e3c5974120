-- Argo CD's health check for a WorkerConnection. Leave it out with scalerOnly, which writes no status.
local status = obj.status or {}
if status.observedGeneration == obj.metadata.generation then
  for _, condition in ipairs(status.conditions or {}) do
    if condition.type == "Ready" then
      return { status = condition.status == "True" and "Healthy" or "Degraded", message = condition.message }
    end
  end
end
return { status = "Progressing", message = "Waiting for Neaptide to try this connection" }
