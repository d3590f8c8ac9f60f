-- Sends prepared requests, counts replies that are not 2xx, and ends with one line of JSON.
-- Each thread has a file of its own, named by its number, in which a NUL ends each request.
local threads, requests = {}, {}
refused, answered = 0, 0

function setup(thread)
  table.insert(threads, thread)
  thread:set("number", #threads)
end

function init(arguments)
  for one in io.open(arguments[1] .. "/" .. number, "rb"):read("*a"):gmatch("([^%z]+)%z") do
    table.insert(requests, one)
  end
end

-- By replies, because wrk also calls request() once without sending it.
function request()
  return requests[answered % #requests + 1]
end

function response(status)
  answered = answered + 1
  if status < 200 or status > 299 then refused = refused + 1 end
end

function done(summary, latency)
  local total, most, errors = 0, 0, summary.errors
  for _, thread in ipairs(threads) do
    total, most = total + thread:get("refused"), math.max(most, thread:get("answered"))
  end
  print(string.format('{"rate": %f, "median_ms": %f, "p99_ms": %f, "most": %d, "failed": %d}',
    summary.requests / summary.duration * 1e6, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3, most,
    total + errors.connect + errors.read + errors.write + errors.timeout))
end
