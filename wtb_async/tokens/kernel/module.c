/* wtb_async.tokens._kernel: the cl100k_base token count of UTF-8 bytes. */
#define Py_LIMITED_API 0x030B0000
#include <Python.h>

#include "count.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

#define HUGE_PAGE_BYTES (2 << 20)

/* One cache for each call that has ever run at the same time. The GIL guards the list. */
static Cache *idle_caches;

static Cache *new_cache(void) {
#ifdef MADV_HUGEPAGE
    /* Huge pages spare hundreds of page faults, and most TLB misses. */
    size_t size = (sizeof(Cache) + HUGE_PAGE_BYTES - 1) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
    Cache *cache = aligned_alloc(HUGE_PAGE_BYTES, size);
    if (!cache) return NULL;
    madvise(cache, size, MADV_HUGEPAGE);
    return memset(cache, 0, sizeof(Cache));
#else
    return calloc(1, sizeof(Cache));
#endif
}

static PyObject *count_buffer(const Py_buffer *text, bool vectorized) {
    Cache *cache = idle_caches ? idle_caches : new_cache();
    if (!cache) return PyErr_NoMemory();
    idle_caches = cache->next_idle;
    cache->out_of_memory = false;

    size_t count;
    Py_BEGIN_ALLOW_THREADS
    count = (vectorized ? count_vectorized : count_portably)(cache, text->buf, text->len);
    Py_END_ALLOW_THREADS

    cache->next_idle = idle_caches;
    idle_caches = cache;
    if (cache->out_of_memory) return PyErr_NoMemory();
    if (count == NOT_UTF8) return PyErr_Format(PyExc_UnicodeError, "The text is not UTF-8");
    return PyLong_FromSize_t(count);
}

static PyObject *count(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Py_buffer text;
    int vectorized = true;
    if (!PyArg_ParseTuple(arguments, "y*|p:count", &text, &vectorized)) return NULL;
    PyObject *result = count_buffer(&text, vectorized && can_vectorize());
    PyBuffer_Release(&text);
    return result;
}

static PyMethodDef functions[] = {
    {"count", count, METH_VARARGS,
     "count(data, vectorized=True, /)\n--\n\n"
     "The tokens in UTF-8 `data`. Raises UnicodeError for other bytes."},
    {0},
};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "_kernel",
    .m_size = -1,
    .m_methods = functions,
};

PyMODINIT_FUNC PyInit__kernel(void) {
    PyObject *module = PyModule_Create(&definition);
    if (module &&
        PyModule_AddObjectRef(module, "VECTORIZED", can_vectorize() ? Py_True : Py_False)) {
        Py_CLEAR(module);
    }
    return module;
}
