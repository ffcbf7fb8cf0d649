"""Reach and pass each default limit, with the service's memory capped."""

import io
import itertools
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

from benchmarks.reliability.load import memory_mb, report, running_service
from tests.service.harness import RAW, recording

CAP_MB = 1536
WIFI = {"protocol": "wifi", "sample_rate": 20e6}
MEGABYTE = bytes(1 << 20)


def archive_of(megabytes):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("a.sigmf-meta", '{"global": {"core:datatype": "cf32_le"}}')
        with archive.open("a.sigmf-data", "w") as data:
            for _ in range(megabytes):
                data.write(MEGABYTE)
    return file.getvalue()


def main():
    packets, settings = recording("wifi", 0, 0, 100)
    continuous = {name: value for name, value in settings.items() if name != "packet_samples"}
    with running_service(prefix=["prlimit", f"--data={CAP_MB << 20}"]) as service:
        api = service.api

        def chunked(path, piece, count, query):
            return api.post(path, params=query, content=itertools.repeat(piece, count), headers=RAW).status_code

        def pairs(count):
            body = b'{"iq": [' + b"[0.5,0.5]," * count + b"[0,0]]}"
            return api.post("/identify", params=WIFI, content=body, headers={"content-type": "application/json"})

        def many_large_enrolments():
            with ThreadPoolExecutor(8) as pool:
                statuses = set(pool.map(lambda _: chunked("/enroll", MEGABYTE, 250, enrol), range(8)))
            return 429 if statuses == {422, 429} else statuses

        enrol, archive = WIFI | {"device_id": "a"}, {"file": ("a.sigmf.zip", archive_of(1024))}
        cases = {
            "256 MB to /identify": (200, lambda: chunked("/identify", MEGABYTE, 256, WIFI)),
            "257 MB to /enroll, chunked": (413, lambda: chunked("/enroll", MEGABYTE, 257, enrol)),
            "2 GB to /scan": (200, lambda: chunked("/scan", MEGABYTE, 2048, WIFI)),
            "10,000 bursts to /enroll": (200, lambda: chunked("/enroll", packets, 100, enrol | settings)),
            "50,000 bursts to /enroll": (413, lambda: chunked("/enroll", packets, 500, enrol | continuous)),
            "100,000 bursts to /scan": (200, lambda: chunked("/scan", packets, 1000, settings)),
            "10,100 bursts to /identify": (413, lambda: chunked("/identify", packets, 101, settings)),
            "a million JSON pairs": (200, lambda: pairs(999_999).status_code),
            "three million JSON pairs": (413, lambda: pairs(3_000_000).status_code),
            "an archive of 1 GB": (422, lambda: api.post("/scan", data=WIFI, files=archive).status_code),
            "513 times oversampled": (422, lambda: chunked("/scan", MEGABYTE, 1, WIFI | {"sample_rate": 513 * 20e6})),
            "8 enrolments of 250 MB at once": (429, many_large_enrolments),
        }
        figures, checks = {}, {}
        for name, (expected, attempt) in cases.items():
            started, status = time.monotonic(), attempt()
            figures[name] = f"{status} in {time.monotonic() - started:.1f} s, {memory_mb(service)} MB after"
            checks[name] = status == expected
        report(figures | {"peak_mb": memory_mb(service, "VmHWM")}, **checks, still_ready=api.status("/readyz") == 200)


if __name__ == "__main__":
    main()
