# Copy to .github/workflows/rollcast.yml, and set the repository variable ROLLCAST_GIT to the
# address that you cloned rollcast from. It forecasts rollout.yaml in each pull request, against
# the same file on the target branch.
name: rollcast
on: pull_request
permissions:
  contents: read
jobs:
  forecast:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - name: Install rollcast
        env:
          ROLLCAST_GIT: ${{ vars.ROLLCAST_GIT }}
        run: rustup update stable && cargo +stable install --locked --git "$ROLLCAST_GIT" rollcast
      - name: Check the rollout
        shell: bash
        run: |
          git worktree add --detach "$RUNNER_TEMP/target" "origin/$GITHUB_BASE_REF"
          baseline=()
          if [ -f "$RUNNER_TEMP/target/rollout.yaml" ]; then
            rollcast compare "$RUNNER_TEMP/target/rollout.yaml" --format json > baseline.json
            baseline=(--baseline baseline.json)
          fi
          rollcast check rollout.yaml "${baseline[@]}" --junit rollcast.xml --html rollcast.html \
            --format markdown | tee -a "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: rollcast
          path: |
            rollcast.html
            rollcast.xml
