#include <stdio.h>
#include <stdlib.h>
#include <zipflow/zipflow.h>

static zipflow_error error;

static void check(zipflow_status status) {
  if (status == ZIPFLOW_OK) return;
  fprintf(stderr, "%s\n", error.message);
  exit(EXIT_FAILURE);
}
