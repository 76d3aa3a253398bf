"""Studies that are altered behind their references' backs, to show that each comparison can fail."""

import re
from dataclasses import replace

from case import Case

# The factor on every rate, by kind of comparison. Each is a small multiple of what that comparison should resolve.
SPEEDS = {"path": 1.001, "likelihood": 1.01, "posterior": 1.1, "moments": 1.2, "learn": 1.3}
# A question's control is given the answer that its study leaves out.
ANSWERS = {"start": 'start = "first"', "at_events": 'at_events = "after"'}


def altered(case: Case) -> Case | None:
    """The case with a study to which its reference is the wrong answer, if there is an easy one."""
    text = case.files["study.toml"]
    if case.question in ANSWERS:
        changed = text.replace("[data]", f"[data]\n{ANSWERS[case.question]}").replace("[infer]", "[simulate]")
    elif case.kind in SPEEDS:
        changed = re.sub(
            r"^(\w+' = |\w+\(t \+ .*?\) = |.* @ )([^;\n]*)", rf"\g<1>{SPEEDS[case.kind]}*(\2)", text, flags=re.MULTILINE
        )
    else:
        return None
    return replace(case, files=case.files | {"study.toml": changed}) if changed != text else None
