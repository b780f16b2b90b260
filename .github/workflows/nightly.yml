name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      accept:
        description: Workloads whose change in the last run is intended, such as matmul-*
        required: false
      reason:
        description: Why it is intended
        required: false

permissions:
  contents: read

concurrency: nightly

jobs:
  measure:
    runs-on: [self-hosted, linux, gpu]
    timeout-minutes: 120
    permissions:
      contents: write
    outputs:
      page: ${{ steps.page.outcome }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install tox

      # The history lives on a branch of its own, which starts from reports/.
      - name: Fetch the history
        id: history
        run: |
          git worktree prune
          if git ls-remote --exit-code --heads origin benchmark-history; then
            git fetch --depth 1 origin benchmark-history
            git worktree add --detach history FETCH_HEAD
          else
            first=$(git -c user.name=Nightly -c user.email=nightly@example.invalid \
              commit-tree -m "Start the benchmark history" HEAD:reports)
            git worktree add --detach history "$first"
          fi

      - name: Accept an intended change
        if: inputs.accept
        env:
          WORKLOADS: ${{ inputs.accept }}
          REASON: ${{ inputs.reason }}
        run: python -m tox exec -e nightly -- tilebench accept --store history --reason "$REASON" -- "$WORKLOADS"

      - run: python -m tox -e nightly -- --store history --out site

      - name: Keep the history
        if: always() && steps.history.outcome == 'success'
        working-directory: history
        run: |
          git add .
          git diff --cached --quiet || git -c user.name=Nightly -c user.email=nightly@example.invalid \
            commit -m "Measure $GITHUB_SHA"
          git push origin HEAD:refs/heads/benchmark-history

      - name: Show the report in the job's summary
        if: always() && hashFiles('site/report.md') != ''
        run: cat site/report.md >> "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-pages-artifact@v3
        id: page
        if: always() && hashFiles('site/index.html') != ''
        with:
          path: site

  publish:
    needs: measure
    if: always() && needs.measure.outputs.page == 'success'
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/deploy-pages@v4
        id: deploy
