# Written by `reprobot init --actions`. It does nothing, but its end starts reprobot.yml, which may write to a fork's pull request.
name: reprobot pull request

on:
  pull_request:
    types: [labeled, unlabeled, synchronize, closed]

permissions: {}

concurrency:
  group: reprobot-relay-${{ github.run_id }}

jobs:
  relay:
    name: relay
    runs-on: ubuntu-latest
    timeout-minutes: 1
    steps:
      - run: "true"
