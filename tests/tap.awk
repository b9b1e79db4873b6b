# SPDX-License-Identifier: GPL-2.0-or-later
#
# Reads a job's list of suites, then its output.  Writes into $DIRECTORY: SUITE.tap
# for each suite; "counts"; "summary", a line for each skip and failure; and
# "failures", the output that goes with them.

function short(path) {
	sub(/.*\//, "", path)
	sub(/\.sh$/, "", path)
	return path
}

function title(path) {
	return job ~ "/" ? job : job "/" short(path)
}

function fail(name, reason, text) {
	failed++
	print "FAILED  " name ": " reason >summary
	printf "\n--- %s: %s\n%s", name, reason, text >(directory "/failures")
}

function skip(line) {
	skipped++
	print "skipped " title(suite) ": " line >summary
}

function end_suite(status,    reason) {
	if (status == "")
		reason = "did not end"
	else if (plan == "")
		reason = "printed no plan; exit status " status
	else if (plan != seen)
		reason = "ran " seen " of " plan " tests; exit status " status
	else if (!plan && !all_skipped)
		reason = "has no tests"
	else if (status != 0 && failed == failed_before && !all_skipped)
		reason = "exit status " status
	if (reason)
		fail(title(suite), reason, pending)
	close(tap)
	delete waiting[suite]
	suite = ""
}

BEGIN {
	job = ENVIRON["JOB"]
	directory = ENVIRON["DIRECTORY"]
	summary = directory "/summary"
	printf "" >summary
}

NR == FNR {
	waiting[$0]
	next
}

/^#wattr suite / {
	suite = substr($0, 14)
	tap = directory "/" short(suite) ".tap"
	plan = pending = ""
	seen = all_skipped = 0
	failed_before = failed
	next
}

/^#wattr status / {
	end_suite($3)
	next
}

suite == "" || /^$/ {
	next
}

{
	print >tap
}

/^1\.\.[0-9]+/ {
	plan = substr($1, 4) + 0
	all_skipped = !plan && toupper($0) ~ /# SKIP/
	if (all_skipped)
		skip($0)
	next
}

# All three kinds of suite print a test's diagnostics before its result.
/^(not )?ok( |$)/ {
	seen++
	if (/^not/)
		fail(title(suite), $0, pending)
	else if (toupper($0) ~ /# (SKIP|XFAIL|TODO)/)
		skip($0)
	else
		passed++
	pending = ""
	next
}

{
	pending = pending $0 "\n"
}

END {
	if (suite != "")
		end_suite("")
	for (path in waiting)
		fail(title(path), "did not start", "")
	if (job_status) {
		pending = ""
		while ((getline line <(directory "/log")) > 0)
			pending = pending line "\n"
		fail(job, job_status == 124 ? "timed out" : "ended with status " job_status, pending)
	}
	print passed + 0, failed + 0, skipped + 0 >(directory "/counts")
}
