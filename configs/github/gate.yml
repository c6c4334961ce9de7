# A GitHub Actions workflow that measures a pull request and its base on the same pages, and
# comments with the result. It expects a reader.py that reads HTML on standard input, and a
# pages.warc.gz from any run with --archive. Set the repository's variable WTB_ASYNC to what pip
# should install.
name: Reading cost
on: pull_request
permissions:
  contents: read
  pull-requests: write
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: { path: head, fetch-depth: 2, persist-credentials: false }
      - name: Base # head is a merge, and its first parent is what it was merged into
        run: git -C head worktree add --detach ../base HEAD^1
      - name: Install
        env:
          WTB_ASYNC: ${{ vars.WTB_ASYNC }}
        run: pipx install "$WTB_ASYNC"
      - name: Measure
        run: |
          for side in base head; do
            wtb-async run --replay base/pages.warc.gz --archive --out "runs/$side" \
              --tool "reader=cmd:python3 $side/reader.py"
          done
      - name: Gate
        run: wtb-async compare runs/base runs/head --gate 2 --markdown > comment.md
      - name: Summarise
        if: ${{ !cancelled() && hashFiles('comment.md') }}
        run: cat comment.md >> "$GITHUB_STEP_SUMMARY"
      - name: Comment # a pull request from a fork gets a token that cannot
        if: ${{ !cancelled() && hashFiles('comment.md') && !github.event.pull_request.head.repo.fork }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          MARK: <!-- wtb-async gate -->
        run: |
          issues="repos/$GITHUB_REPOSITORY/issues"
          { echo "$MARK"; cat comment.md; } > body.md
          gh api --paginate "$issues/$NUMBER/comments" > comments.json
          id=$(jq -s '[.[][] | select(.user.login == "github-actions[bot]")
            | select(.body | startswith(env.MARK))][0].id // empty' comments.json)
          if [ -n "$id" ]; then
            gh api --silent -X PATCH "$issues/comments/$id" -F body=@body.md
          else
            gh api --silent -X POST "$issues/$NUMBER/comments" -F body=@body.md
          fi
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with: { name: runs, path: runs }
