#!/usr/bin/env bats
# Vite runs inside, and a browser outside shows its page.
# npm: vite playwright-core chokidar

load ../cli/helpers

setup() {
	require_sandbox
	require_isolation
	setup_box
	shell_start --ro "$TOOLS" --publish 5173
}

# page_shows TEXT: the page has that text, and has been loaded only once.
page_shows() {
	local deadline=$((SECONDS + 60))
	until [[ $(tail -n 1 "$BOX/page") == "1 $1" ]]; do
		((SECONDS < deadline)) || fail "$(cat "$BOX/page")" "$(shell 'cat /var/tmp/log')" || return
		sleep 0.1
	done
}

@test "Vite hot-reloads a page after an outside edit and after a rollback" {
	require_program chromium
	echo '<body><script type="module" src="/src/page.js"></script></body>' >index.html
	printf '%s\n' 'document.body.textContent = "first"' 'import.meta.hot.accept()' >src/page.js
	shell 'vite --host 127.0.0.1 --strictPort >/var/tmp/log 2>&1 &'
	eventually curl -fso /dev/null http://127.0.0.1:5173/src/page.js

	cat >"$BOX/browse.cjs" <<-'JS'
		(async () => {
		  const browser = await require("playwright-core").chromium.launch({ executablePath: process.argv[2] });
		  const page = await browser.newPage();
		  let loads = 0;
		  page.on("load", () => loads++);
		  await page.goto("http://127.0.0.1:5173/");
		  for (;; await page.waitForTimeout(100))
		    console.log(loads, (await page.textContent("body")).trim());
		})();
	JS
	mkdir "$BOX/browser"
	HOME=$BOX/browser NODE_PATH=$TOOLS/node_modules \
		node "$BOX/browse.cjs" "$(command -v chromium)" >"$BOX/page" 2>&1 3>&- &
	page_shows first

	sed -i s/first/outside/ src/page.js
	page_shows outside
	cowfs checkpoint good
	shell 'sed -i s/outside/inside/ src/page.js'
	page_shows inside
	cowfs rollback good
	page_shows outside
	sed -i s/outside/again/ src/page.js
	page_shows again
	assert_equal "$(changes src)" ''
}

heard() {
	eventually shell "grep -qxF '$1' /var/tmp/log" || fail "$(shell 'cat /var/tmp/log')"
}

@test "chokidar hears of edits, saves, new and removed trees, and a discard" {
	shell "NODE_PATH=$TOOLS/node_modules node -e 'require(\"chokidar\").watch([\"src\", \"docs\", \"notes.txt\"])
		.on(\"all\", (event, path) => console.log(event, path))
		.on(\"ready\", () => console.log(\"ready\"))' >/var/tmp/log 2>&1 &"
	heard ready
	echo more >>src/main.c
	sed -i s/notes/saved/ notes.txt
	mkdir -p src/a/b && touch src/a/b/new.c
	rm -r docs
	heard 'change src/main.c'
	heard 'change notes.txt'
	heard 'add src/a/b/new.c'
	heard 'unlink docs/guide.md'
	heard 'unlinkDir docs'
	echo more >>src/a/b/new.c
	heard 'change src/a/b/new.c'

	shell 'echo mine >src/mine.c'
	heard 'add src/mine.c'
	cowfs discard src/mine.c
	heard 'unlink src/mine.c'
}
