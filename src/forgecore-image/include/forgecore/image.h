/* The add-on forgecore-image: reads a zip of images into batches of floats.
 *
 * An entry counts as an image by its extension, in any case. Folders, other files, hidden files
 * and __MACOSX are skipped. Images are numbered from 0 in the byte order of their names.
 * Several threads may use one archive at the same time.
 */
#ifndef FORGECORE_IMAGE_H
#define FORGECORE_IMAGE_H

#include <forgecore/forgecore.h>

#define FC_IMAGE_DEFAULT_MAX_ENTRY_BYTES (256 * 1024 * 1024)

typedef struct fc_image_archive fc_image_archive;

/* Every image is converted to this format. Alpha is dropped. */
typedef enum fc_image_color {
  FC_IMAGE_RGB = 0,
  FC_IMAGE_BGR = 1,
  FC_IMAGE_GREY = 2 /* one channel */
} fc_image_color;

typedef enum fc_image_layout {
  FC_IMAGE_NCHW = 0, /* image, channel, row, column */
  FC_IMAGE_NHWC = 1  /* image, row, column, channel */
} fc_image_layout;

/* An image is scaled with its aspect ratio kept, cropped to its centre, and normalised as
 * (pixel / 255 - mean[channel]) / stddev[channel], with channels in the order of `color`. */
typedef struct fc_image_options {
  int64_t height; /* of the crop: 1 to 16384, like the width */
  int64_t width;
  int64_t resize;  /* the scaled image's shorter side: 0 for just enough to cover the crop */
  int64_t threads; /* 0 for one per core */
  int32_t color;   /* an fc_image_color */
  int32_t layout;  /* an fc_image_layout */
  float mean[3];
  float stddev[3];
} fc_image_options;

/* Lists the archive and unpacks nothing. fc_image_read rejects an entry of more than
 * `max_entry_bytes`: at most 2^31 - 1, or 0 for the default. */
FC_API fc_status fc_image_open(const char* path, int64_t max_entry_bytes,
                               fc_image_archive** archive);
FC_API void fc_image_close(fc_image_archive* archive);

FC_API int64_t fc_image_count(const fc_image_archive* archive);

/* An image's path in the archive (UTF-8), or NULL if there is no such image. Valid until the
 * archive is closed. */
FC_API const char* fc_image_name(const fc_image_archive* archive, int64_t index);

/* Reads `count` images from index `first` into `batch`: count x channels x height x width floats.
 * The message of a failure names the first entry that cannot be read; `batch` is then partly
 * written, and the archive stays usable. */
FC_API fc_status fc_image_read(const fc_image_archive* archive, const fc_image_options* options,
                               int64_t first, int64_t count, float* batch);

#endif
