"""Lists the public C++ calls that C or Rust lacks, and checks that docs/c.md gives the same list.

The counterpart of `Class::name` is the one that counterparts.txt names, or else `tickferry_class_name` if the
C header declares that. Rust has a call if the crate uses its counterpart.
"""
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Dict, List, Set

from public_calls import public_calls

ROOT = Path(__file__).resolve().parents[2]


def read_all(pattern: str) -> Dict[str, str]:
    return {path.name: path.read_text(encoding="utf-8") for path in sorted(ROOT.glob(pattern))}


def without_comments(code: str) -> str:
    return re.sub(r"/\*.*?\*/|//[^\n]*", "", code, flags=re.S)


@dataclass
class Project:
    headers: Dict[str, str] = field(default_factory=lambda: read_all("*/include/tickferry/*.hpp"))
    c: str = "".join(read_all("actors/c/include/tickferry/c/*.h").values())
    rust: str = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("actors/rust/src/**/*.rs"))
    table: str = (ROOT / "tests/c/counterparts.txt").read_text(encoding="utf-8")
    manual: str = (ROOT / "docs/c.md").read_text(encoding="utf-8")

    def c_names(self) -> Set[str]:
        """Its functions, and its structs' fields as `struct.field`."""
        code = without_comments(self.c)
        names = set(re.findall(r"TICKFERRY_API[^(;]*?(\w+)\(", code))
        for struct, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", code, re.S):
            for declaration in body.split(";")[:-1]:
                names.add(struct + "." + re.search(r"(\w+)\s*(\)\s*\(|\[|$)", declaration)[1])
        return names

    def listed(self, heading: str) -> Set[str]:
        """What the first column of the manual's table with that heading names."""
        table = self.manual.split(f"| {heading} |")[1].split("\n\n")[0]
        cells = [row.split("|")[1] for row in table.splitlines()[2:]]
        return {re.sub(r"\(\)$", "", name) for cell in cells for name in re.findall(r"`(.+?)`", cell)}

    def compare(self, lacking: Set[str], headers: Dict[str, str], heading: str) -> List[str]:
        """An entry names a call, or a class or a header all of whose calls are lacking."""
        problems, covered = [], set()
        for entry in sorted(self.listed(heading)):
            named = {call for call in headers if entry in (call, call.rpartition("::")[0], headers[call])}
            if not named or named - lacking:
                problems.append(f'"{heading}" in docs/c.md names {entry}, which is gone or has a counterpart')
            covered |= named
        return problems + [f'{call} has no counterpart: add one, or list it under "{heading}" in docs/c.md'
                           for call in sorted(lacking - covered)]

    def check(self, show: bool = False) -> List[str]:
        headers = {call: name for name, text in self.headers.items() for call in public_calls(text)}
        rows = [line.split() for line in self.table.splitlines() if line and not line.startswith("#")]
        table, in_c = {row[0]: row[1:] for row in rows}, self.c_names()
        in_rust = set(re.findall(r"(?<!fn )\btickferry_\w+", without_comments(self.rust)))
        classes = {call.rpartition("::")[0] for call in headers}
        problems = [f"counterparts.txt names {key}, which C++ does not have"
                    for key in table if key not in headers and key not in classes]
        problems += [f"counterparts.txt names {name}, which C does not have"
                     for key in table if key in headers for name in table[key] if name not in in_c]

        def counterparts(call: str) -> Set[str]:
            owner, _, name = call.rpartition("::")
            usual = "_".join(["tickferry"] + re.findall(r"[A-Za-z][a-z]*", owner) + [""]).lower()
            name = "create" if owner.endswith(name) else name
            names = table.get(call) or [prefix + name for prefix in table.get(owner, [usual])]
            return in_c & {name + ending for name in names for ending in ("", "_owned")}

        not_in_c = {call for call in headers if not counterparts(call)}
        not_in_rust = {call for call in headers.keys() - not_in_c
                       if not any("." in name or name in in_rust for name in counterparts(call))}
        if show:
            print(f"Of {len(headers)} calls, C and Rust lack:", *sorted(not_in_c), sep="\n  ")
            print("Rust also lacks:", *sorted(not_in_rust), sep="\n  ")
        return (problems + self.compare(not_in_c, headers, "Only in C++") +
                self.compare(not_in_rust, headers, "Not in Rust"))


if __name__ == "__main__":
    found = Project().check(show=True)
    sys.exit("\n".join(found) if found else None)
