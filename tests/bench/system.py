"""What --system costs."""

from inputs import BUILD, Inputs, fill
from timing import Shell, Table, interleaved, sh
from views import sandbox, workspace

FILES = 1000
PACKAGE = f"""mkdir -p tree/DEBIAN; {fill("tree/usr/share/bench", FILES)}
printf '%s\\n' 'Package: bench' 'Version: 1' 'Architecture: all' 'Maintainer: none' \\
    'Description: bench' >tree/DEBIAN/control
dpkg-deb --root-owner-group --build tree bench.deb; rm -r tree"""

# Both sides have the machine's package database, which dpkg reads whole.
SCRATCH_ROOT = """mkdir -p root/var/lib/dpkg/updates
cp -r /var/lib/dpkg/{status,info} root/var/lib/dpkg; sync"""


def compile_warm(inputs: Inputs, rounds: int) -> None:
    tree = inputs.deep()
    table = Table("Compiling, warm", ["cowfs", "--system"])
    for column in interleaved(table.columns, rounds):
        option = "--system" if column == "--system" else ""
        with workspace(tree) as chosen, sandbox(tree, f"{chosen} {option}") as shell:
            shell.time(f"{BUILD} -B")
            table.add("`make -B -j2`", column, shell.time(f"{BUILD} -B"))
    table.show()


def install(inputs: Inputs, rounds: int) -> None:
    tree = inputs.made("package", PACKAGE)
    table = Table("Installing a package", ["a scratch root", "--system"])
    row = f"`dpkg -i`, {FILES:,} files"
    for column in interleaved(table.columns, rounds):
        if column == "--system":
            with workspace(tree) as chosen, sandbox(tree, f"{chosen} --system") as shell:
                table.add(row, column, shell.time("sudo dpkg -i bench.deb"))
            continue
        sh(SCRATCH_ROOT, tree)
        with Shell(["unshare", "--map-root-user"], tree) as shell:
            table.add(row, column, shell.time("dpkg --root=root --log=root/log -i bench.deb"))
        sh("rm -r root", tree)
    table.show()
