-- Posts the equal parts of one file in turn. With a mean pause above 0, each connection waits a random time between
-- requests, so that they arrive independently. Answers are not parsed, which would slow wrk; errors are counted.
local requests, turn = {}, 0

function init(args)
  local file, headers = io.open(args[1], "rb"), {Authorization = "Bearer " .. args[2], ["Content-Type"] = args[3]}
  local size, connecting, pause_ms, lead_ms = tonumber(args[4]), tonumber(args[5]), tonumber(args[6]), tonumber(args[7])
  for body in function() return file:read(size) end do table.insert(requests, wrk.format("POST", nil, headers, body)) end
  if pause_ms == 0 then return end
  function delay()
    connecting = connecting - 1
    return (connecting >= 0 and lead_ms or 0) - pause_ms * math.log(1 - math.random()) + 0.5
  end
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format("[%d, %d, %f, %f, %f]",
    errors.connect + errors.read + errors.write + errors.timeout + errors.status,
    summary.requests, summary.duration / 1e6, latency:percentile(50) / 1e6, latency:percentile(99) / 1e6))
end
