{% import "github/steps.yml" as steps with context %}
{% macro unpack() %}
          if [ -e "$RUNNER_TEMP/memory/commits.bundle" ]; then
            git fetch -q "$RUNNER_TEMP/memory/commits.bundle" '+refs/autoimprove/*:refs/autoimprove/*'
          fi
          mkdir -p .autoimprove
          echo '*' > .autoimprove/.gitignore
          cp "$RUNNER_TEMP/memory/journal.jsonl" .autoimprove/
{% endmacro %}
# Each night, autoimprove goes on from this branch and leaves one pull request.
name: {{ name }}

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      fresh:
        description: Forget the earlier nights, and start anew
        type: boolean
        default: false

permissions: {}

concurrency:
  group: {{ name }}

env:
  # The run's journal and commits. Whoever can read the repository can fetch this ref.
  MEMORY: refs/autoimprove-memory/{{ name }}

jobs:
  # The agent and its changes run here, so this job can write nothing to the repository.
  improve:
    runs-on: ubuntu-24.04
    timeout-minutes: 355
    permissions:
      contents: read
{{ steps.defaults() }}    steps:
{{ steps.checkout() }}{{ steps.sandbox() }}{{ steps.install() -}}
{% if packages %}
      - name: Install the agent
        run: npm install --global {{ packages | join(" ") }}
{% endif %}
{{ steps.toolchain() }}      - name: Recall the earlier nights
        if: {{ expression("!inputs.fresh") }}
        env:
          GH_TOKEN: {{ expression("github.token") }}
        run: |
          remote() { git -c credential.helper='!gh auth git-credential' "$@"; }
          found=$(remote ls-remote origin "$MEMORY")
          [ -n "$found" ] || exit 0
          remote fetch -q origin "$MEMORY"
          mkdir -p "$RUNNER_TEMP/memory"
          git -C "$GITHUB_WORKSPACE" archive FETCH_HEAD | tar -x -C "$RUNNER_TEMP/memory"
{{ unpack() }}      - name: Improve
        # GitHub ends a job at six hours. The budget leaves time to set up, to verify and to save.
        timeout-minutes: 335
{% if keys %}
        env:
{% for key in keys %}
          {{ key }}: {{ expression("secrets." ~ key) }}
{% endfor %}
{% endif %}
        run: |
          autoimprove run --again --yes --headless --budget {{ budget_s }}s
          autoimprove report --format md >> "$GITHUB_STEP_SUMMARY"
      - name: Pack what the run has learned
        id: pack
        if: always()
        run: |
          [ -e .autoimprove/journal.jsonl ] || exit 0
          mkdir -p "$RUNNER_TEMP/packed"
          cp .autoimprove/journal.jsonl "$RUNNER_TEMP/packed/"
          if [ -n "$(git rev-list -1 --glob='refs/autoimprove/*' --not HEAD)" ]; then
            git bundle create -q "$RUNNER_TEMP/packed/commits.bundle" --glob='refs/autoimprove/*' --not HEAD
          fi
          echo "packed=true" >> "$GITHUB_OUTPUT"
          autoimprove report --output "$RUNNER_TEMP/packed/report.html"
      - uses: actions/upload-artifact@v6
        if: always() && steps.pack.outputs.packed
        with:
          name: {{ name }}
          path: {{ expression("runner.temp") }}/packed
          overwrite: true
    outputs:
      packed: {{ expression("steps.pack.outputs.packed") }}

  # This job holds a token that can push, so it runs nothing of the project's or the agent's.
  publish:
    needs: improve
    if: always() && needs.improve.outputs.packed
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: write
      pull-requests: write
{{ steps.defaults() }}    steps:
{{ steps.checkout() }}{{ steps.install() }}      - uses: actions/download-artifact@v7
        with:
          name: {{ name }}
          path: {{ expression("runner.temp") }}/memory
      - name: Remember this night
        env:
          GH_TOKEN: {{ expression("github.token") }}
        run: |
          git config credential.helper '!gh auth git-credential'
          git config user.name 'github-actions[bot]'
          git config user.email '41898282+github-actions[bot]@users.noreply.github.com'
{{ unpack() }}          rm -f "$RUNNER_TEMP/memory/report.html"
          GIT_DIR=$(git rev-parse --absolute-git-dir)
          export GIT_DIR GIT_INDEX_FILE="$RUNNER_TEMP/index"
          git -C "$RUNNER_TEMP/memory" --work-tree=. add --force --all
          commit=$(git commit-tree -m "What autoimprove has learned" "$(git write-tree)")
          git push -q origin "+$commit:$MEMORY"
      - name: Open or update the pull request
        if: needs.improve.result == 'success'
        env:
          GH_TOKEN: {{ expression("github.token") }}
        # Without --yes, no command of improve.md's is confirmed here, so none can run.
        run: autoimprove pr --headless --answer push=yes
