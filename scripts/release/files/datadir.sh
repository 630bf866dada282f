# configured_dirs PATH prints the directories where an agent with this configuration, a file or a
# directory of them, keeps its state. As in the agent, a later file's setting replaces an earlier one's.
configured_dirs() {
  for file in "$1" "$1"/*; do
    case $file in
      "$1" | *.hcl | *.json) [ ! -f "$file" ] || { tr -d '\r' <"$file" && printf '\n\f\n'; } ;;
    esac
  done | LC_ALL=C awk '
    $0 == "\f" { depth = 0; begun = 0; next }
    {
      line = $0
      while (line != "") {
        if (comment) {
          if (!match(line, /\*\//)) break
          comment = 0; line = substr(line, RSTART + 2)
        }
        if (!match(line, /"([^"\\]|\\.)*"|#|\/[\/*]|[{}]|[A-Za-z_]+/)) break
        word = substr(line, RSTART, RLENGTH); line = substr(line, RSTART + RLENGTH)
        if (word == "#" || word == "//") break
        if (word == "/*") { comment = 1; continue }
        if (word == "{") depth += begun # the outermost braces of JSON are no block
        if (word == "}") depth--
        gsub(/^"|"$/, "", word)
        if (last == "data_dir") { if (depth > 0) server = word; else root = word }
        if (last == "state_dir") client = word
        last = tolower(word); begun = 1
      }
    }
    END {
      if (server != "") print server; else if (root != "") print root "/server"
      if (client != "") print client; else if (root != "") print root "/client"
    }'
}

# refuse_nomads_data PATH fails if that configuration names a directory that HashiCorp Nomad wrote.
refuse_nomads_data() {
  configured_dirs "$1" | while IFS= read -r dir; do
    [ ! -e "$dir/drover-format" ] || continue
    if [ -e "$dir/state.db" ]; then
      step="drain the node, stop its agent, and run 'nomad operator migrate client'"
    elif [ -e "$dir/raft" ] || [ -e "$dir/serf" ] || [ -e "$dir/keystore" ] || [ -e "$dir/serf.keyring" ]; then
      step="run 'nomad operator snapshot save', to restore into the new servers"
    else
      continue
    fi
    echo "Drover was not installed: $dir holds data that HashiCorp Nomad wrote." >&2
    echo "First $step; then set a new data_dir in $1. See docs/migrating.md." >&2
    exit 1
  done
}
