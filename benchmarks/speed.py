"""`make bench`. Name parts to run only those, as in `python -m benchmarks.speed batches`."""

import argparse

from benchmarks import growth, interfaces, isolation, versus
from benchmarks.common import describe_machine, running, train

SHARING_A_SERVICE = {
    "batches": versus.batches,
    "single": versus.single_texts,
    "learning": versus.learning,
    "interfaces": interfaces.every_path,
    "startup": interfaces.start_up,
    "interference": versus.interference,  # last, since it teaches the 20news model
}
ALONE = {"isolation": isolation.beside_a_large_model, "growth": growth.tenfold}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(SHARING_A_SERVICE | ALONE))
    parser.add_argument("--appendfsync", choices=["everysec", "always"], default="everysec")
    arguments = parser.parse_args()
    parts = arguments.parts or [*SHARING_A_SERVICE]
    if unknown := set(parts) - {*SHARING_A_SERVICE, *ALONE}:
        parser.error(f"no such part: {', '.join(unknown)}")
    if shared := [work for name, work in SHARING_A_SERVICE.items() if name in parts]:
        with running(arguments.appendfsync) as service:
            describe_machine(service)
            for name in versus.SIZES:
                train(service, name)
            for work in shared:
                work(service)
    for name in ALONE.keys() & parts:
        ALONE[name](arguments.appendfsync)


if __name__ == "__main__":
    main()
