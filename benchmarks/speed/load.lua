-- Posts the parts of one file, each after a line with its length, one after another:
-- flat out, or on a timetable that slow answers do not hold up.
-- Answers are not parsed, which would slow wrk; errors are counted.
local ffi = require("ffi")
ffi.cdef("int gettimeofday(long *time, void *zone);")
local requests, position, clock = {}, 0, ffi.new("long[2]")

-- In whole milliseconds, as wrk's timers count.
local function now_ms()
  ffi.C.gettimeofday(clock, nil)
  return tonumber(clock[0] * 1000 + clock[1] / 1000)
end

function init(args)
  local file, headers = io.open(args[1], "rb"), {Authorization = "Bearer " .. args[2], ["Content-Type"] = args[3]}
  local gap_ms, lead_ms, at_random = tonumber(args[4]), tonumber(args[5]), args[6] == "True"
  for size in file:lines() do table.insert(requests, wrk.format("POST", nil, headers, file:read(tonumber(size)))) end
  if gap_ms == 0 then return end
  local due_ms
  function delay()
    due_ms = (due_ms or now_ms() + lead_ms) + gap_ms * (at_random and -math.log(1 - math.random()) or 1)
    return math.max(0, math.floor(due_ms) - now_ms())
  end
end

function request()
  position = position % #requests + 1
  return requests[position]
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format("[%d, %d, %f, %f, %f]",
    errors.connect + errors.read + errors.write + errors.timeout + errors.status,
    summary.requests, summary.duration / 1e6, latency:percentile(50) / 1e6, latency:percentile(99) / 1e6))
end
