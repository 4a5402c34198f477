"""Random valid configs through every step: python -m benchmarks.sweep FIRST LAST [options]"""

import argparse
import json
import re
import time
import traceback
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.properties.statements import contradictions, draw_questions
from tests.properties.sweep import draw_config, tour


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("last", type=int)
    parser.add_argument(
        "--answers", action="store_true", help="only read the answers, of more kinds"
    )
    parser.add_argument("--events", action="store_true", help="draw censored and matched models")
    given = parser.parse_args()
    for seed in range(given.first, given.last + 1):
        if given.answers:
            print(seed, *contradictions(draw_questions(seed)), sep="\n    ", flush=True)
            continue
        (config, frame), start = draw_config(seed, events=given.events), time.perf_counter()
        with TemporaryDirectory() as folder:
            try:
                report, faults = tour(config, frame, Path(folder))
                outcome = report.verdict if report else "refused"
                if report and outcome == "error":
                    faults += set(
                        re.findall(r'"(?:error|message)": "(.*?)"', json.dumps(report.to_dict()))
                    )
            except Exception:
                outcome, faults = "crashed", [traceback.format_exc(limit=-4)]
        seconds, model = time.perf_counter() - start, config["models"]["m"]
        print(f"{seed} {outcome}, {seconds:.1f} s, {len(frame)} rows: {model}", flush=True)
        for fault in faults:
            print(f"    {fault}", flush=True)


if __name__ == "__main__":
    main()
