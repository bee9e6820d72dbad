"""How audits and repairs speak of the noise that is left."""

from noiseperf.quality.audit.left import Left


def before_and_after(found: Left, unit: str, when: str) -> str:
    name, sign = ("Entity noise", "") if unit == "sentences" else ("Wrong labels", "%")
    before, after = f"{found.before:.1f}{sign}", f"{found.noise:.1f}{sign}"
    if found.low == found.high:
        return f"{name}: {before} as given, and {after} {when}."
    return (
        f"{name}: about {before} as given, and about {after} {when} "
        f"({found.confidence:.0%} interval {found.low:.1f} to {found.high:.1f})."
    )


def another_round(found: Left, unit: str, subject: str = "Another round") -> str:
    if not found.next_size:
        return f"All the {unit} have been drawn for review."
    gain = f"about {found.next_gain:.1f}" if found.next_gain >= 0.1 else "less than 0.1"
    worth = "is worth it" if found.worth_a_round else "is hardly worth it"
    return f"{subject} {worth}: {found.next_size:,} more {unit} should remove {gain} points."
