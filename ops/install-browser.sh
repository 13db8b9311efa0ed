#!/bin/sh
# Gets a Chromium for the browser tests, unless there is one.
command -v chromium >/dev/null || command -v chromium-browser >/dev/null || command -v google-chrome >/dev/null && exit 0
if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
    apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium && exit 0
fi
.venv/bin/playwright install chromium || echo "No Chromium could be installed: the browser tests will be skipped." >&2
