// What every test program tells AddressSanitizer. ASAN_OPTIONS can add to it.

// GCC 12's sanitizer misreads a library's thread-local block that happens to lie 16 bytes into a page, and
// its leak check then crashes. Unwatched, those blocks still count as reachable.
extern "C" const char* __asan_default_options() {
  return "intercept_tls_get_addr=0"
#ifdef ZIPFLOW_FUZZ
         // The emulator switches stacks behind its back, and recording each allocation's whole stack is slow.
         ":handle_abort=1:detect_stack_use_after_return=0:malloc_context_size=2:quarantine_size_mb=32"
#endif
      ;
}
