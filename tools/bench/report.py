"""Collects outcomes, and writes them as a TSV file and a Markdown table."""

import math
import statistics
from dataclasses import dataclass, field
from pathlib import Path

from suite import Case, Outcome, Timing, read_table

RECORDED = read_table(Path(__file__).with_name("ceilings.tsv"))

Row = dict[str, str | float]


def cell(column: str, value: str | float) -> str:
    if isinstance(value, str):
        return value
    digits = "+.1%" if column == "ceiling_drift" else ".3f" if "/" in column else ".2f"
    return "-" if math.isnan(value) else format(value, digits)


def markdown(rows: list[list[str]]) -> str:
    ruled = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "".join(f"| {' | '.join(row)} |\n" for row in ruled)


@dataclass
class Report:
    cases: list[Case]
    peers: list[str]
    tunes: bool
    settings: str
    versions: set[str] = field(default_factory=set)  # the card's name too
    outcomes: dict[tuple[Case, str], Outcome] = field(default_factory=dict)

    def timing(self, case: Case, who: str) -> Timing:
        outcome = self.outcomes.get((case, who))
        return outcome if isinstance(outcome, Timing) else Timing(math.nan)

    def recorded_ceiling(self, case: Case) -> float:
        for row in RECORDED:
            if (row["kernel"], row["T"], row["sizes"]) == (case.kernel, case.element, case.sizes):
                return next((float(row[card]) for card in row.keys() & self.versions), math.nan)
        return math.nan

    def row(self, case: Case) -> Row:
        redc = self.timing(case, "redc")
        row: Row = {"family": case.family, "kernel": case.kernel, "T": case.element}
        row |= {"sizes": case.sizes, "options": case.options, "MB_in": case.input_bytes / 1e6}
        row["ceiling_us"] = redc.ceiling
        row["ceiling_drift"] = redc.ceiling / self.recorded_ceiling(case) - 1
        for who in ["redc", *self.peers]:
            failed = isinstance(self.outcomes.get((case, who)), str)
            row[f"{who}_us"] = "failed" if failed else self.timing(case, who).microseconds
        row["redc/ceiling"] = redc.microseconds / redc.ceiling
        if self.peers:
            times = (self.timing(case, peer).microseconds for peer in self.peers)
            best = min((time for time in times if not math.isnan(time)), default=math.nan)
            row["redc/best_peer"] = redc.microseconds / best
        if self.tunes:
            row |= {"redc/tuned": redc.tuning_gain, "tuned": redc.schedule or "-"}
        for count in "launches", "registers", "local_bytes":
            row[count] = "-" if math.isnan(redc.microseconds) else str(getattr(redc, count))
        return row

    def table(self) -> list[list[str]]:
        rows = [self.row(case) for case in self.cases]
        return [list(rows[0]), *([cell(*item) for item in row.items()] for row in rows)]

    def ratios(self, column: str, over: str = "", of_random: bool = False) -> list[float]:
        rows = (self.row(case) for case in self.cases if case.is_random == of_random)
        pairs = ((row.get(column), row.get(over, 1.0)) for row in rows)
        ratios = (a / b for a, b in pairs if isinstance(a, float) and isinstance(b, float))
        return [ratio for ratio in ratios if not math.isnan(ratio)]

    def summary(self) -> list[list[str]]:
        measures = {
            f"{who} over the ceiling": self.ratios(f"{who}_us", "ceiling_us")
            for who in ["redc", *self.peers]
        }
        measures["redc over the ceiling, random"] = self.ratios("redc/ceiling", of_random=True)
        measures["redc over the best peer"] = self.ratios("redc/best_peer")
        measures["redc over the tuner's best"] = self.ratios("redc/tuned")
        rows = [["time of", "cases", "geometric mean", "worst"]]
        for name, ratios in measures.items():
            if ratios:
                mean = statistics.geometric_mean(ratios)
                rows.append([name, str(len(ratios)), f"{mean:.3f}", f"{max(ratios):.3f}"])
        return rows

    def failures(self) -> list[str]:
        return [
            f"{who} failed on {case}: {' '.join(outcome.split())}"
            for (case, who), outcome in self.outcomes.items()
            if isinstance(outcome, str)
        ]

    def heading(self) -> str:
        return f"{', '.join(sorted(self.versions))}. {self.settings}\n"

    def write(self, folder: Path) -> None:
        table = self.table()
        lines = ["# " + self.heading(), *("\t".join(row) + "\n" for row in table)]
        (folder / "bench.tsv").write_text("".join(lines))
        failures = "".join(f"- {failure}\n" for failure in self.failures())
        parts = [self.heading(), markdown(table), markdown(self.summary()), failures]
        (folder / "bench.md").write_text("\n".join(part for part in parts if part))

    def progress(self, case: Case, who: str) -> str:
        outcome = self.outcomes[case, who]
        if isinstance(outcome, str):
            return f"{case}: {who} FAILED: {outcome}"
        ratio = cell("/", outcome.microseconds / self.timing(case, "redc").ceiling)
        text = f"{case}: {who} {outcome.microseconds:.2f} us, {ratio}x"
        if who != "redc":
            return text
        drift = cell("ceiling_drift", self.row(case)["ceiling_drift"])
        text += f" of {outcome.ceiling:.2f} ({drift}), {outcome.registers} registers"
        return text + (f", {outcome.local_bytes} local bytes" if outcome.local_bytes else "")
