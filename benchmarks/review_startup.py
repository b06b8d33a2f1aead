"""The CPU time of `review` for 1,000 copies of a page, as separate files and as one file.

Usage: review_startup.py RESULT.json
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

PAGE_COUNT = 1000


def get_cpu_seconds(process_id: int) -> float:
    """Return the user and system time of the Linux process `process_id`."""
    fields = Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure_server(directory: Path) -> dict[str, float]:
    """Return the server's CPU seconds for each step of a session on `directory`."""
    command = [sys.executable, "-m", "ocr_plugins", "review", directory, "--no-browser"]
    durations: dict[str, float] = {}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        base_url = process.stdout.readline().split()[1]

        def send_request(step: str, url: str, body: bytes | None = None) -> bytes:
            data = build_opener(ProxyHandler({})).open(base_url + url, body).read()
            durations[step] = get_cpu_seconds(process.pid) - sum(durations.values())
            return data

        try:
            listing = json.loads(send_request("start and list", "api/files"))
            url = f"api/files/{listing['files'][0]['id']}/pages/1"
            line = json.loads(send_request("first page", url))["blocks"][0]["lines"][0]
            send_request("image", f"{url}/image")
            edit = {"type": "delete", "line_id": line["id"], "expected": [line["cells"]]}
            send_request("edit", url, json.dumps(edit).encode())
        finally:
            process.terminate()
    return durations


def main() -> None:
    result = json.loads(Path(sys.argv[1]).read_bytes())
    result["file"] = os.path.abspath(result["file"])
    for file_count in (PAGE_COUNT, 1):
        numbers = range(1, PAGE_COUNT // file_count + 1)
        pages = [result["pages"][0] | {"number": number} for number in numbers]
        data = json.dumps(result | {"pages": pages}, ensure_ascii=False).encode()
        with tempfile.TemporaryDirectory() as name:
            for index in range(file_count):
                Path(name, f"{index}.json").write_bytes(data)
            durations = measure_server(Path(name))
        print(
            f"{file_count} files:",
            *(f"{step} {seconds:.2f} s;" for step, seconds in durations.items()),
        )


if __name__ == "__main__":
    main()
