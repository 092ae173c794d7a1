"""Store this release's evidence, which every later release must verify: `python -m tests.tools.store`.

It is a dossier of a passing and a failing bundle, signed with a key that is then thrown away. The release's templates
and build are entered in `templates/editions.txt`.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import envelope_cli
from envelope_cli.evidence import editions
from envelope_cli.evidence.keys import KEY_VARIABLE, local_key_path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
EXAMPLE = ROOT / "specs" / "mini_nimbus"


def store(folder, register):
    if folder.exists():
        sys.exit(f"{folder} exists. Stored evidence is never made again; give the release a new version.")
    with TemporaryDirectory() as scratch:
        os.environ["XDG_CONFIG_HOME"] = scratch
        os.environ.pop(KEY_VARIABLE, None)
        bundles = [Path(scratch, model) for model in ("symbolic", "rippled")]
        for bundle in bundles:
            envelope_cli.check(EXAMPLE / "spec.yaml", EXAMPLE / f"{bundle.name}.txt", out=bundle)
        envelope_cli.dossier(bundles, folder / "dossier")
        public = local_key_path().with_suffix(".pub").read_text()
    (folder / "allowed_signers").write_text(f"stored-example {public}")
    with register.open("a") as stream:
        for entry in (editions.edition(editions.installed()), editions.build()):
            if entry not in editions.released():
                stream.write(f"{entry} {envelope_cli.__version__}\n")


if __name__ == "__main__":
    store(ROOT / "tests" / "compatibility" / envelope_cli.__version__, ROOT / "templates" / "editions.txt")
