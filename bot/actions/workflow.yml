# Written by `reprobot init --actions`. What reprobot does is set in .github/repro.yml.
name: reprobot

on:
  issue_comment: # /repro
    types: [created, edited, deleted]
  issues: # auto_triage and verify_on_close
    types: [opened, labeled, closed]
  # The check that a label starts. Nothing is checked out: a pull request's code runs only in the sandbox of `run`.
  workflow_run: # zizmor: ignore[dangerous-triggers]
    workflows: [reprobot pull request]
    types: [completed]
  schedule:
    - cron: "23 4 * * *" # watches
    <SWEEP>- cron: "41 5 * * 0" # a sweep of the open issues, whose page is an artifact
  workflow_dispatch:
    inputs:
      sweep:
        description: Sweep the open issues, in place of running the watches
        type: boolean

permissions: {}

# Timed runs wait for each other. No event waits, since GitHub would drop all but the newest.
concurrency:
  group: reprobot-${{ (github.event_name == 'schedule' || github.event_name == 'workflow_dispatch') && 'timed' || github.run_id }}

jobs:
  gate:
    name: gate
    if: >-
      github.event_name != 'issue_comment'
      || contains(github.event.comment.body, '/repro')
      || contains(github.event.changes.body.from, '/repro')
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      actions: write # to stop the job of a run that was cancelled
      contents: read # settings and recipes
      issues: write # comments and labels
      pull-requests: write # the same, on a pull request
      statuses: write # the check
    outputs:
      plan: ${{ steps.gate.outputs.plan }}
      approved: ${{ steps.gate.outputs.approved }}
      sweep: ${{ steps.gate.outputs.sweep }}
    steps:
      - id: gate
        uses: <ACTION>
        with:
          step: gate
          sweep: ${{ github.event.schedule == '41 5 * * 0' || github.event.inputs.sweep == 'true' }}
          token: ${{ github.token }}

  # Strangers' code runs here. Give this job no permission and no secret.
  run:
    name: run
    needs: gate
    if: needs.gate.outputs.plan != ''
    # The first is for code that someone with rights has approved, and may be your own GPU or TPU machine.
    runs-on: ${{ needs.gate.outputs.approved == 'true' && fromJSON('<RUNS_ON>') || 'ubuntu-latest' }}
    timeout-minutes: 350
    permissions: {}
    steps:
      - uses: <ACTION>
        with:
          step: run
          sweep: ${{ needs.gate.outputs.sweep }}
          plan: ${{ needs.gate.outputs.plan }}

  post:
    name: post
    needs: [gate, run]
    if: always() && needs.gate.outputs.plan != '' && needs.gate.outputs.sweep != 'true'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      issues: write # comments and labels
      pull-requests: write # the same, on a pull request
      statuses: write # the check
    steps:
      - uses: <ACTION>
        with:
          step: post
          plan: ${{ needs.gate.outputs.plan }}
          token: ${{ github.token }}
