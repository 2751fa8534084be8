#!/usr/bin/env python3
"""Writes broker/layout.ld from the code that a cluster runs. Needs x86-64 Linux and Valgrind."""

import bisect
import re
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
STORY = "eos-fencing"
SCRIPT = """\
/* Written by tests/bench/layout.py. A name that no longer exists does no harm. */
SECTIONS {{
  .text : {{ *(
{patterns}
  ) *(.text .text.*) }}
}} INSERT AFTER .plt;
"""


def build(scratch: Path) -> tuple[Path, list[tuple[int, str]]]:
    """The release binary, and the address and name of each function's section, in order."""
    binary, link_map = scratch / "fencepost", scratch / "map"
    cargo = ["cargo", "rustc", "--release", "--locked", "--package=fencepost", "--bin=fencepost"]
    rustc = ["-Cstrip=none", f"-Clink-arg=-Wl,-Map={link_map}", f"--emit=link={binary}"]
    subprocess.run([*cargo, "--", *rustc], cwd=ROOT, check=True)
    lines = re.finditer(r"^ +(\w+) .*:\((\.text\S*)\)$", link_map.read_text(), re.MULTILINE)
    return binary, sorted((int(line[1], 16), line[2]) for line in lines)


def addresses_run(binary: Path, flags: list[str]) -> set[int]:
    """Of the instructions with which `serve` starts, and answers a story."""
    profile = binary.with_name("profile")
    callgrind = ["valgrind", "--quiet", "--tool=callgrind", f"--callgrind-out-file={profile}"]
    callgrind += ["--dump-instr=yes", "--compress-pos=no", "--compress-strings=no"]
    serve = [binary, "serve", "--port=0", "--topic=unused", "--until-stdin-closes", *flags]
    pipe = subprocess.PIPE
    with subprocess.Popen([*callgrind, *serve], stdin=pipe, stdout=pipe, text=True) as server:
        found = (re.search(r"127\.0\.0\.1:\d+", line) for line in server.stdout or [])
        bootstrap = next(filter(None, found))[0]
        story = [binary, "run", STORY, f"--bootstrap-server={bootstrap}"]
        subprocess.run(story, stdout=subprocess.DEVNULL, check=True)
        server.communicate()
    objects = profile.read_text().split("\nob=")
    ours = "\n".join(text for text in objects if text.startswith(f"{binary}\n"))
    return {int(address, 16) for address in re.findall(r"^0x\w+", ours, re.MULTILINE)}


def pattern(section: str) -> str:
    """Without the hashes, which differ from build to build."""
    if "._R" in section:
        return re.sub(r"Cs[0-9A-Za-z]+_", "Cs*_", re.sub(r"\.\d+$", "", section)) + "*"
    return re.sub(r"17h[0-9a-f]{16}E.*", "17h*", section)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        binary, sections = build(Path(scratch))
        addresses = addresses_run(binary, []) | addresses_run(binary, ["--json"])
    places = {bisect.bisect(sections, address, key=lambda each: each[0]) for address in addresses}
    patterns = sorted({pattern(sections[place - 1][1]) for place in places if place > 0})
    (ROOT / "broker/layout.ld").write_text(SCRIPT.format(patterns="\n".join(patterns)))


if __name__ == "__main__":
    main()
