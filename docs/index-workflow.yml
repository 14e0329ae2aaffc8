name: crashbot index
on:
  schedule:
    - cron: "17 */3 * * *"
  workflow_dispatch:

permissions:
  contents: read
  issues: write
  pull-requests: read

jobs:
  index:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    concurrency: crashbot-index
    steps:
      - uses: OWNER/crashbot@main
