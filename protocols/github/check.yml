{% import "github/steps.yml" as steps with context %}
# Measures each pull request against its base, and says what it does to the score.
name: {{ name }}

# Never `pull_request_target`, which would run a stranger's code beside your secrets.
on: pull_request

permissions: {}

concurrency:
  group: {{ name }}-{{ expression("github.ref") }}
  cancel-in-progress: true

jobs:
  measure:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    permissions:
      contents: read
{{ steps.defaults() }}    steps:
{{ steps.checkout() }}{{ steps.sandbox() }}{{ steps.install() }}{{ steps.toolchain() }}      - name: Compare with the base
        # GitHub checks out the pull request merged into its base. The commands are the base's own.
        run: |
          git checkout -q --detach "$GITHUB_SHA^1"
          autoimprove verify "$GITHUB_SHA" --max-loss 5 --format md --yes --headless |
            tee "$RUNNER_TEMP/comparison.md" >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v6
        if: {{ expression("!cancelled()") }}
        with:
          name: {{ name }}
          path: {{ expression("runner.temp") }}/comparison.md
          overwrite: true

  # A fork's token cannot comment. Its table is in the summary of the job above.
  comment:
    needs: measure
    if: {{ expression("!cancelled() && github.event.pull_request.head.repo.full_name == github.repository") }}
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: {{ name }}
          path: {{ expression("runner.temp") }}
      - name: Comment
        env:
          GH_TOKEN: {{ expression("github.token") }}
          URL: {{ expression("github.event.pull_request.html_url") }}
        run: |
          [ -s "$RUNNER_TEMP/comparison.md" ] || exit 0
          gh pr comment "$URL" --edit-last --create-if-none --body-file "$RUNNER_TEMP/comparison.md"
