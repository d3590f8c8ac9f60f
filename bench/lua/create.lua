-- New, over and over. Each thread has one connection and one Agent, so it always knows the selection.
dofile("checked.lua")
wrk.headers["Content-Type"] = "application/json"

local check, revision = response, 0

local function id(count)
  return string.format('"%08x-0000-4000-8000-%012x"', number, count)
end

function request()
  local body = string.format('{"requestId": %s, "expectedSelection": {"conversationId": %s, "revision": %d}}',
    id(revision + 1), revision == 0 and "null" or id(revision), revision)
  return wrk.format("POST", wrk.path .. "/agent-" .. number .. "/conversations", nil, body)
end

-- Counted here, because wrk also calls request() once without sending it.
function response(status)
  check(status)
  revision = revision + 1
end
