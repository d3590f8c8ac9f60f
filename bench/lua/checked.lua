-- Signs requests, counts replies that are not 2xx, and ends with one line of JSON. Other scripts build on it.
wrk.headers["Authorization"] = "Bearer " .. os.getenv("BENCH_TOKEN")

local threads = {}
refused = 0

function setup(thread)
  table.insert(threads, thread)
  thread:set("number", #threads)
end

function response(status)
  if status < 200 or status > 299 then refused = refused + 1 end
end

function done(summary)
  local total, errors = 0, summary.errors
  for _, thread in ipairs(threads) do total = total + thread:get("refused") end
  print(string.format('{"requests": %d, "seconds": %f, "refused": %d, "broken": %d}',
    summary.requests, summary.duration / 1e6, total, errors.connect + errors.read + errors.write + errors.timeout))
end
