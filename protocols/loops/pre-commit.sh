# autoimprove: begin (runs this clone's guards, if it has any)
for autoimprove_guard in "$(git rev-parse --git-common-dir)"/autoimprove-guards/*.sh; do
  if [ -f "$autoimprove_guard" ]; then sh "$autoimprove_guard" || exit 1; fi
done
# autoimprove: end
