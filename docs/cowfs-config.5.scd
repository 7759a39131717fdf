cowfs-config(5)

# NAME

cowfs-config - settings for cowfs

# SYNOPSIS

_$XDG_CONFIG_HOME/cowfs/config_, by default _~/.config/cowfs/config_

_.cowfs_, at the top of a project

# DESCRIPTION

Both files are optional. They are INI text: *[section]* lines, and one *key =
value* a line. A key may repeat. *#* and *;* begin a comment at the start of a
line or after a space. Put quotes around a value that holds such a mark, or a
comma and a space. An unknown key or a bad value stops the run, and the error
names its line. A file may have 5,000 settings and 1 MiB.

*cowfs policy* shows the settings in force and where each comes from.

# SECTIONS

*[default]*
	For every run. Lines before the first section belong here.

*[project* _PATH_*]*
	For the project at that full path, which may be a glob.

*[profile* _NAME_*]*
	For a command of that name, or with *--profile* _NAME_. Profiles for
	claude, codex, gemini, opencode, aider and copilot are built in.

*[secret* _NAME_*]*
	Defines what *--secret* _NAME_ or *secret =* _NAME_ then uses. *host* is an
	exact _HOST_[:_PORT_] that gets the value. *command*, run by sh in home,
	prints the value, or *file* holds it and is hidden; with neither, it is the
	variable _NAME_. *header* names a header that may carry it, in place of
	Authorization, X-Api-Key and X-Goog-Api-Key. With *read-only = true*, a
	request that may write is refused. *host* and *header* may repeat.

*[apply]*
	For *cowfs apply*. Its one key is *commits*: if true, the commits made in
	the sandbox are kept, as with *--commits*.

A project's _.cowfs_ comes from whoever wrote the project, so it can only
tighten. It takes *hide*, *ro*, *deny-net* and *net = none*, under *[default]*.

Where settings disagree, the later of these wins: the built-in rules, the
profile, *[default]*, *[project]*, _.cowfs_, the command line. Among the rules
for a path from one source, the deepest match wins, and then the last. A denied
host stays denied whatever allows it.

# KEYS

These go under *[default]*, *[project]* and, apart from *profile*, *[profile]*.
All but *default-hosts*, *hooks* and *preload* are also options of *cowfs run*;
*cowfs*(1) says more about each. A switch is *true* or *false*.

[[ *Key*
:[ *Value*
:[ *Effect*
|  *dir*
:  path
:  Overlay it too
|  *ro*
:  path or glob
:  Visible, not writable
|  *hide*
:  pattern
:  Absent from the view
|  *show*
:  pattern
:  Lift a hide rule
|  *mask*
:  pattern
:  Show with placeholders for secrets
|  *scratch*
:  pattern
:  Left out of review
|  *keep*
:  pattern
:  Copied to the real files
|  *autorun*
:  pattern
:  Flagged in review
|  *share*
:  path
:  Passed through, not captured
|  *empty-home*
:  switch
:  Hide the rest of home
|  *system*
:  switch
:  Overlay the system too, and let sudo change it
|  *env*
:  NAME[=VALUE]
:  Pass or set a variable
|  *clear-env*
:  switch
:  Start from few variables
|  *net*
:  none, filtered, host
:  How much network
|  *allow-net*
:  HOST[:PORT]
:  Allow a host
|  *deny-net*
:  HOST
:  Refuse a host
|  *default-hosts*
:  switch
:  Allow package registries (on)
|  *secret*
:  NAME[@HOST[:PORT]]
:  Make the variable a placeholder that works at its hosts
|  *publish*
:  [OUTER:]INNER
:  Offer a server on loopback
|  *allow-fetch*
:  switch
:  Let git fetch with your credentials
|  *ssh*
:  HOST[:PORT]
:  Let ssh log in there, if you confirm
|  *profile*
:  name
:  Use that profile
|  *hooks*
:  switch
:  Give a profile's agent its hooks (on)
|  *acp*
:  switch
:  Filter an editor's protocol (on for known adapters)
|  *trace*
:  switch
:  Log the real files read
|  *max-size*
:  size, such as 500M
:  Limit the layer, and what a run adds to the disk
|  *max-memory*
:  size
:  Limit the memory of the programs inside
|  *preload*
:  switch
:  Cache tracked files early (on)

# PATTERNS

Patterns are like those of *gitignore*(5): \*, ? and [a-z] match within a name,
\*\* matches any number of directories, and a slash at the end matches
directories only. A rule for a directory covers what is in it.

A pattern that starts with *~/* or */* is anchored there. Any other is relative
to the project, and one without a slash matches at any depth in it.

Brackets also match themselves, so _~/Tax [2024]_ covers the directory of that
name. Letter case and Unicode form count, except where the disk ignores them.

A *hide* or *ro* rule that matches nothing gets a warning if a near name exists.
So does a config file under a near name, such as _config.ini_.

# EXAMPLE

```
[default]
hide = ~/Documents
hide = *.sqlite

[project ~/src/shop]
allow-net = localhost:5432
publish = 8080

[profile mytool]
keep = ~/.mytool/token
allow-net = api.example.com

[apply]
commits = true
```

# SEE ALSO

*cowfs*(1), *gitignore*(5)
