-- For wrk: loads the tables named after `--` as PATH COUNT, in turn, and checks every reply.

local threads = {}

function setup(thread)
  thread:set("index", #threads)
  table.insert(threads, thread)
end

function init(arguments)
  requests = {}
  for number = 0, tonumber(arguments[2]) - 1 do
    table.insert(requests, wrk.format("GET", arguments[1] .. number))
  end
  -- The two threads start half the list apart.
  turn = index * math.floor(#requests / 2)
  wrong = 0
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end

function response(status, _, body)
  local has = function(text) return body:find(text, 1, true) end
  if not (status == 200 and has('"s3.session-token":"') and has('"table-uuid":"')) then
    wrong = wrong + 1
  end
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.timeout
  for _, thread in ipairs(threads) do
    failed = failed + thread:get("wrong")
  end
  print(summary.requests, failed, summary.duration, latency:percentile(99))
end
