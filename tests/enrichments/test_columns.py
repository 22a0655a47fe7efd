import subprocess
import sys


def test_the_table_of_columns_imports_no_heavy_library():
    script = "import sys, archivespark_py.enrichments.columns; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "archivespark_py.enrichments.html" in modules
    assert not {"lxml", "numpy", "polars", "resiliparse", "turbohtml", "w3lib"}.intersection(modules)
