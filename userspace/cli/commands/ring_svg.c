// SPDX-License-Identifier: GPL-2.0
/*
 * Draws a service as an SVG image. The only variable text is the service's name
 * and addresses, whose character sets need no XML escaping.
 */
#include <math.h>

#include "cli/commands/ring_svg.h"
#include "cli/commands/share.h"
#include "lib/mapping/fingerprint.h"

constexpr int IMAGE_WIDTH = 900;
constexpr int MARGIN = 24;
constexpr int HEADER_HEIGHT = 76;
constexpr int RADIUS = 150;
constexpr int SAMPLE_COUNT = 240;
constexpr int MAX_SIDE_ROWS = 12; /* a longer legend goes below the ring */
constexpr int CAPTION_HEIGHT = 54;

/* The approximate width of a monospace glyph, divided by the font size. */
constexpr double GLYPH_ASPECT = 0.61;

struct image {
	FILE *file;
	const struct service *service;
	u64 total_weight;
	u32 max_weight;
	int label_len;
	double x, y; /* the center of the ring */
};

struct legend {
	double x, y, width, row_height;
	int font_size;
	u32 columns, rows;
};

/* Adjacent colors also differ in lightness, for color-blind readers. */
static const char *get_color(const struct image *image,
			     const struct backend *backend)
{
	static const char *const palette[] = {
		"#2166ac", "#f0a030", "#1b9e77", "#c2457e",
		"#74b9e7", "#b3501b", "#7e63b8", "#b5c940",
		"#12505c", "#f29e8e", "#6b6b2a", "#9fd9c3"
	};

	return palette[(backend - image->service->backends) %
		       ARRAY_SIZE(palette)];
}

/* @from and @to are fractions of a turn, clockwise from the top. */
static void draw_arc(const struct image *image, double radius, int width,
		     double from, double to, const char *stroke)
{
	fprintf(image->file, "<path stroke=\"%s\" stroke-width=\"%d\" d=\"",
		stroke, width);
	/* Draw two halves, because one SVG arc cannot be a full circle. */
	for (int half = 0; half <= 2; half++) {
		double angle = 2 * M_PI * (from + (to - from) * half / 2);

		if (half)
			fprintf(image->file, "A%g %g 0 0 1 ", radius, radius);
		else
			fputc('M', image->file);
		fprintf(image->file, "%.2f %.2f",
			image->x + radius * sin(angle),
			image->y - radius * cos(angle));
	}
	fputs("\"/>\n", image->file);
}

static void draw_ring(const struct image *image, const struct mapping *mapping)
{
	const struct service *service = image->service;
	double turn = 0;

	fputs("<g fill=\"none\">\n", image->file);
	for (u32 i = 0; i < SAMPLE_COUNT; i++) {
		const struct backend *backend = mapping_select_backend(
			mapping, UINT64_MAX / SAMPLE_COUNT * i + 1);

		draw_arc(image, RADIUS - 14, 28, (i + 0.1) / SAMPLE_COUNT,
			 (i + 0.9) / SAMPLE_COUNT,
			 backend ? get_color(image, backend) : "#ddd");
	}
	for (u32 i = 0; i < mapping->count; i++) {
		double share = backend_get_share(mapping->members[i],
						 image->total_weight);

		draw_arc(image, RADIUS - 54, 28, turn, turn + share,
			 get_color(image, mapping->members[i]));
		turn += share;
	}
	fprintf(image->file,
		"</g>\n<g text-anchor=\"middle\">\n"
		"<text x=\"%g\" y=\"%g\" font-size=\"30\">%u</text>\n"
		"<text x=\"%g\" y=\"%g\" fill=\"#555\">of %u on the ring</text>\n"
		"<text x=\"%g\" y=\"%g\" fill=\"#555\">Outside: where %d evenly spaced hashes go.</text>\n"
		"<text x=\"%g\" y=\"%g\" fill=\"#555\">Inside: each backend's share of new flows.</text>\n</g>\n",
		image->x, image->y + 4, mapping->count, image->x, image->y + 24,
		service->nr_backends, image->x, image->y + RADIUS + 24,
		SAMPLE_COUNT, image->x, image->y + RADIUS + 41);
}

static void draw_row(const struct image *image, const struct legend *legend,
		     u32 index)
{
	const struct backend *backend = &image->service->backends[index];
	const double glyph_width = GLYPH_ASPECT * legend->font_size;
	const u32 column = index / legend->rows;
	double x = legend->x + column * legend->width;
	double y = legend->y + index % legend->rows * legend->row_height;
	double bar_start = (image->label_len + 9) * glyph_width;
	double bar_width = legend->width - bar_start -
			   (legend->columns > 1 ? 2 * glyph_width : 0);
	FILE *file = image->file;

	fprintf(file,
		"<g transform=\"translate(%g %g)\"><text>%s</text><text x=\"%g\" text-anchor=\"end\">%s</text>",
		x, y, endpoint_format(&backend->endpoint).s,
		bar_start - glyph_width,
		share_format(backend_get_share(backend, image->total_weight)).s);
	if (backend->ring_weight)
		fprintf(file,
			"<rect x=\"%g\" y=\"%g\" width=\"%.1f\" height=\"%d\" fill=\"%s\"/>",
			bar_start, -0.85 * legend->font_size,
			fmax(1, bar_width * backend->ring_weight /
					image->max_weight),
			legend->font_size, get_color(image, backend));
	else
		fprintf(file, "<text x=\"%g\" fill=\"#b3261e\">%s</text>",
			bar_start, share_get_remark(backend));
	fputs("</g>\n", file);
}

static struct legend compute_layout(struct image *image)
{
	const u32 count = image->service->nr_backends;
	struct legend legend = { MARGIN, .font_size = 12, .row_height = 16 };

	image->y = HEADER_HEIGHT + RADIUS;
	if (count <= MAX_SIDE_ROWS && image->label_len <= 30) {
		image->x = MARGIN + RADIUS + 10;
		legend = (struct legend){ image->x + RADIUS + 50,
					  .font_size = 15, .row_height = 26,
					  .columns = 1, .rows = count };
		legend.y = image->y - (count - 1.5) * legend.row_height / 2;
	} else {
		image->x = IMAGE_WIDTH / 2.0;
		legend.y = image->y + RADIUS + CAPTION_HEIGHT + MARGIN;
		legend.columns = (IMAGE_WIDTH - 2 * MARGIN) /
				 ((image->label_len + 19) * GLYPH_ASPECT *
				  legend.font_size);
		legend.rows = (count + legend.columns - 1) / legend.columns;
	}
	legend.width = (IMAGE_WIDTH - MARGIN - legend.x) / legend.columns;
	return legend;
}

void svg_write(FILE *file, const struct service *service,
	       const struct mapping *mapping)
{
	struct image image = {
		file, service, .total_weight = service_sum_ring_weights(service)
	};
	struct legend legend;
	double height;

	share_find_maxima(service, &image.max_weight, &image.label_len);
	legend = compute_layout(&image);
	height = ceil(fmax(image.y + RADIUS + CAPTION_HEIGHT + 8,
			   legend.y + legend.rows * legend.row_height + 8));

	fprintf(file,
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%g\" viewBox=\"0 0 %d %g\" font-family=\"sans-serif\" font-size=\"13\" fill=\"#1c1c1c\">\n"
		"<title>The ring of %s</title>\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		"<text x=\"%d\" y=\"34\" font-size=\"20\" font-weight=\"bold\">%s</text>\n"
		"<text x=\"%d\" y=\"55\" fill=\"#555\">%s %s, mode %s, hash %s, fingerprint %s</text>\n",
		IMAGE_WIDTH, height, IMAGE_WIDTH, height, service->name, MARGIN,
		service->name, MARGIN,
		enum_format(&protocol_names, service->protocol).s,
		vip_format(&service->vip).s,
		enum_format(&mode_names, service->mode).s,
		enum_format(&hash_names, service->hash).s,
		fingerprint_format(service_get_fingerprint(service)).s);
	draw_ring(&image, mapping);
	fprintf(file, "<g font-family=\"monospace\" font-size=\"%d\">\n",
		legend.font_size);
	for (u32 i = 0; i < service->nr_backends; i++)
		draw_row(&image, &legend, i);
	fputs("</g>\n</svg>\n", file);
}
