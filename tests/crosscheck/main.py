"""Compares the command line with independent references on generated studies. See docs/crosscheck.md."""

import os
import shutil
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import engine
from cache import FOLDER, cached_case
from case import Case, Verdict, judge
from controls import altered
from generate import KINDS, kind_of, numbers_of, suite_of

COUNT = 390
# The share of the studies that may get each verdict.
TOLERATED = {
    Verdict.WRONG: 0,
    Verdict.CRASH: 0,
    Verdict.CAUGHT: 0.05,
    Verdict.FALSE_ALARM: 0.05,
    Verdict.BAD_REFERENCE: 0.05,
}


@dataclass
class Result:
    number: int
    case: Case
    verdict: Verdict
    reason: str
    folder: Path
    seconds: float

    def __str__(self) -> str:
        study = f"{os.path.relpath(self.folder)} ({self.case.kind}: {' '.join(self.case.tags)})"
        return f"{self.verdict.value}: {study}: {self.reason}"


def check(seed: int, tags: set[str], number: int) -> Result | None:
    """Runs one study if it has all these tags. Its folder is kept unless it is right."""
    case = cached_case(seed, number)
    if not tags <= set(case.tags):
        return None
    folder = FOLDER / f"{seed}-{number}"
    began = time.monotonic()
    verdict, reason = judge(case, engine.run(case, folder))
    if verdict is Verdict.RIGHT:
        shutil.rmtree(folder)
    else:
        (folder / "verdict.txt").write_text(f"{verdict.value}: {reason}\n")
    return Result(number, case, verdict, reason, folder, time.monotonic() - began)


def can_fail(kind: str, results: list[Result]) -> bool:
    """Whether some study of this kind that was right is judged wrong once it is altered."""
    right = [result for result in results if result.case.kind == kind and result.verdict is Verdict.RIGHT]
    quickest_first = sorted(right, key=lambda result: result.seconds)
    controls = filter(None, (altered(result.case) for result in quickest_first))
    return any(judge(case, engine.run(case, FOLDER / "control"))[0] is Verdict.WRONG for case in controls)


def summarise(results: list[Result]) -> None:
    print(f"\n{'':12}" + "".join(f"  {verdict.value}" for verdict in Verdict) + "  seconds")
    for kind in [*KINDS, "all"]:
        own = [result for result in results if kind in (result.case.kind, "all")]
        counts = Counter(result.verdict for result in own)
        cells = "".join(f"  {counts[verdict]:{len(verdict.value)}}" for verdict in Verdict)
        print(f"{kind:12}{cells}  {sum(result.seconds for result in own):7.0f}")
    slowest = sorted(results, key=lambda result: -result.seconds)[:3]
    print("Slowest: " + ", ".join(f"study {result.number}, {result.seconds:.1f} s" for result in slowest))


def excesses(results: list[Result]) -> list[str]:
    counts = Counter(result.verdict for result in results)
    return [
        f"{verdict.value}: {counts[verdict]} of {len(results)}, where {share:.0%} may be"
        for verdict, share in TOLERATED.items()
        if counts[verdict] > share * len(results)
    ]


def main() -> int:
    seed = int(os.environ.get("SEED") or time.time())
    words = set(os.environ.get("ONLY", "").split())
    named = {word for word in words if word.isdigit()}
    kinds = words & set(KINDS)
    numbers = sorted(map(int, named)) or numbers_of(int(os.environ.get("COUNT") or COUNT))
    chosen = [number for number in numbers if not kinds or kind_of(number) in kinds]
    print(f"SEED={seed}", flush=True)

    results = []
    with ProcessPoolExecutor() as pool:
        for result in filter(None, pool.map(partial(check, seed, words - named - kinds), chosen)):
            results.append(result)
            if result.verdict is not Verdict.RIGHT:
                print(result, flush=True)
    if not results:
        sys.exit("No study matches ONLY.")

    summarise(results)
    failures = excesses(results)
    if not words:
        for suite, kind in dict.fromkeys((suite_of(result.number), result.case.kind) for result in results):
            if not can_fail(kind, [result for result in results if suite_of(result.number) == suite]):
                failures.append(f"no altered {kind} among the {suite} was judged wrong")
    print("\n".join(f"FAILED: {failure}" for failure in failures) or "Passed.")
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
