# No schedule belongs here: GitHub disables a scheduled workflow after 60 days without a commit.
name: crashbot
on:
  issues:
    types: [opened, edited, closed, reopened, labeled, unlabeled, deleted, transferred]
  issue_comment:
    types: [created, edited, deleted]
  push:
    paths: [.github/crashbot.yml, .github/crashbot.yaml]

permissions:
  contents: read
  issues: write
  pull-requests: read

jobs:
  triage:
    if: >-
      !github.event.issue.pull_request
      && github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    timeout-minutes: 30
    concurrency: crashbot-${{ github.event.issue.number || 'index' }}
    steps:
      - uses: OWNER/crashbot@main
