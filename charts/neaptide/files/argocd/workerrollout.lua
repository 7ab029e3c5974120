-- Argo CD's health check for a WorkerRollout. It needs none of Lua's libraries.
local status = obj.status or {}
if status.observedGeneration == nil or status.observedGeneration ~= obj.metadata.generation then
  return { status = "Progressing", message = "Waiting for Neaptide to see this spec" }
end

local conditions = {}
for _, condition in ipairs(status.conditions or {}) do
  conditions[condition.type] = condition
end
local ready, stalled, held = conditions.Ready, conditions.Stalled, conditions.RoutingHeld

if stalled ~= nil and stalled.status == "True" then
  return { status = "Degraded", message = stalled.message }
end
-- Some build has work that cannot run, though it may be an old one.
if conditions.Degraded ~= nil and conditions.Degraded.status == "True" then
  return { status = "Degraded", message = conditions.Degraded.message }
end
if ready == nil then
  return { status = "Progressing", message = "Waiting for Neaptide to report" }
end
-- A build that is Current is healthy, with pods or asleep.
if ready.status == "True" then
  return { status = "Healthy", message = ready.message }
end
-- Only a person ends these waits.
if ready.reason == "Paused" or ready.reason == "WaitingForPromotion" or (held ~= nil and held.reason == ready.reason) then
  return { status = "Suspended", message = ready.message }
end
return { status = "Progressing", message = ready.message }
