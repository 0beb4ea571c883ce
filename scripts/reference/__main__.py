"""Writes the manual's reference pages that come from the code. With --check, it only says which are out of date."""

import sys
from pathlib import Path

from built_in_profiles import built_in_profiles
from commands import commands
from keys import policy_keys, profile_keys

FOLDER = Path(__file__).parents[2] / "docs" / "reference"
NOTICE = "<!-- `make docs` writes this page from the code. Change the code, not the page. -->\n\n"
PAGES = {
    "commands.md": commands,
    "policy-keys.md": policy_keys,
    "profile-keys.md": profile_keys,
    "built-in-profiles.md": built_in_profiles,
}

texts = {FOLDER / name: NOTICE + "\n\n".join(write()) + "\n" for name, write in PAGES.items()}
stale = [page for page, text in texts.items() if not page.exists() or page.read_text(encoding="utf-8") != text]
if stale and "--check" in sys.argv:
    sys.exit(f"Out of date: {', '.join(page.name for page in stale)}. Run `make docs`.")
for page in stale:
    page.write_text(texts[page], encoding="utf-8")
    print(f"Wrote {page.name}")
