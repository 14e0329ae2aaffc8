pytest_plugins = [
    "tests.support.browser",
    "tests.support.databases",
    "tests.support.github",
    "tests.support.reconciling",
    "tests.support.server",
]
