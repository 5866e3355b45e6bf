"""Holds a run of op_db.py to expected.txt, so that no entry can stop passing unnoticed."""

from pathlib import Path

LIST = Path(__file__).with_name("expected.txt")


def expected():
    """The verdict of each entry that needs nothing that Winesap lacks."""
    lines = (line.split() for line in LIST.read_text().splitlines() if not line.startswith("#"))
    return {name: verdict for verdict, name in lines}


def faults(verdicts, listed, is_whole):
    """Only a whole run can tell that the list is out of date."""
    found = []
    for name, verdict in verdicts.items():
        promised = listed.get(name, "lacking")
        is_better = verdict == "passes" or (
            promised == "lacking" and verdict in ("runs", "unjudged")
        )
        if verdict != promised and not is_better:
            found.append(f"{name} is expected as '{promised}', and is now '{verdict}'")
        elif verdict != promised and is_whole:
            found.append(f"{name} has improved: put the line '{verdict} {name}' in {LIST.name}")
    if is_whole:
        found += [f"{name} is in {LIST.name}, and did not run" for name in listed.keys() - verdicts]
    return found
