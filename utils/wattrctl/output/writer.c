// SPDX-License-Identifier: GPL-2.0-or-later
#include "writer.h"

void view_print(const struct view *view, const struct wattr_snapshot *snapshot, FILE *out)
{
	static typeof(write_sheet) *const writers[] = {
		[FORMAT_TABLE] = write_sheet, [FORMAT_JSON] = write_json,
		[FORMAT_CSV] = write_sheet,   [FORMAT_FOLDED] = write_folded,
		[FORMAT_PPROF] = write_pprof,
	};
	struct wattr_snapshot *selected;

	if (!view->repeated)
		view_check_keys(view, snapshot);
	selected = view_select(view, snapshot);
	writers[view->format](view, selected, out);
	wattr_snapshot_free(selected);
}
