import os

pytest_plugins = [
    "tests.support.action",
    "tests.support.browser",
    "tests.support.databases",
    "tests.support.doctor",
    "tests.support.github",
    "tests.support.reconciling",
    "tests.support.server",
]

# All test traffic stays on loopback, whatever proxy this machine has.
for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
    del os.environ[name]
