# The C form of cells.py, which documents each operation. No module is built from this file.

cdef extern from *:
    """
    #define SG_CELL(type) (*(type *)((char *)memory->buf + position * memory->strides[0]))

    static inline PyObject *sg_load(PyObject *view, Py_ssize_t position) {
        Py_buffer *memory = PyMemoryView_GET_BUFFER(view);
        switch (memory->format[0]) {
        case 'd': return PyFloat_FromDouble(SG_CELL(double));
        case 'f': return PyFloat_FromDouble(SG_CELL(float));
        case 'b': return PyLong_FromLong(SG_CELL(signed char));
        case 'B': return PyLong_FromLong(SG_CELL(unsigned char));
        case 'h': return PyLong_FromLong(SG_CELL(short));
        case 'H': return PyLong_FromLong(SG_CELL(unsigned short));
        case 'i': return PyLong_FromLong(SG_CELL(int));
        case 'I': return PyLong_FromUnsignedLong(SG_CELL(unsigned int));
        case 'l': return PyLong_FromLong(SG_CELL(long));
        case 'L': return PyLong_FromUnsignedLong(SG_CELL(unsigned long));
        case 'q': return PyLong_FromLongLong(SG_CELL(long long));
        case 'Q': return PyLong_FromUnsignedLongLong(SG_CELL(unsigned long long));
        default: return PyBool_FromLong(SG_CELL(unsigned char));
        }
    }

    static inline int sg_store_real(Py_buffer *memory, Py_ssize_t position, double number) {
        if (memory->format[0] == 'd') SG_CELL(double) = number;
        else if (memory->format[0] == 'f' && fabs(number) < 3.4e38) SG_CELL(float) = (float)number;
        else return 0;
        return 1;
    }

    #define SG_STORE_WITHIN(type, least, most) \\
        (number >= (least) && number <= (most) ? (SG_CELL(type) = (type)number, 1) : 0)

    static inline int sg_store_integer(Py_buffer *memory, Py_ssize_t position, long long number) {
        switch (memory->format[0]) {
        case 'b': return SG_STORE_WITHIN(signed char, SCHAR_MIN, SCHAR_MAX);
        case 'B': return SG_STORE_WITHIN(unsigned char, 0, UCHAR_MAX);
        case 'h': return SG_STORE_WITHIN(short, SHRT_MIN, SHRT_MAX);
        case 'H': return SG_STORE_WITHIN(unsigned short, 0, USHRT_MAX);
        case 'i': return SG_STORE_WITHIN(int, INT_MIN, INT_MAX);
        case 'I': return SG_STORE_WITHIN(unsigned int, 0, UINT_MAX);
        case 'l': return SG_STORE_WITHIN(long, LONG_MIN, LONG_MAX);
        case 'L': return SG_STORE_WITHIN(unsigned long, 0, LONG_MAX);
        case 'q': return SG_STORE_WITHIN(long long, LLONG_MIN, LLONG_MAX);
        case 'Q': return SG_STORE_WITHIN(unsigned long long, 0, LLONG_MAX);
        default: return sg_store_real(memory, position, (double)number);
        }
    }

    static inline int sg_store(PyObject *view, Py_ssize_t position, PyObject *value) {
        Py_buffer *memory = PyMemoryView_GET_BUFFER(view);
        if (PyFloat_CheckExact(value))
            return sg_store_real(memory, position, PyFloat_AS_DOUBLE(value));
        if (PyLong_CheckExact(value)) {
            int overflow;
            long long number = PyLong_AsLongLongAndOverflow(value, &overflow);
            return !overflow && sg_store_integer(memory, position, number);
        }
        if (!PyBool_Check(value) || memory->format[0] != '?') return 0;
        SG_CELL(unsigned char) = value == Py_True;
        return 1;
    }

    static inline Py_ssize_t sg_small_index(PyObject *index) {
    #if PY_VERSION_HEX >= 0x030C0000
        PyLongObject *number = (PyLongObject *)index;
        if (PyUnstable_Long_IsCompact(number)) return PyUnstable_Long_CompactValue(number);
    #else
        if (Py_SIZE(index) == 1) return ((PyLongObject *)index)->ob_digit[0];
    #endif
        return PyNumber_AsSsize_t(index, NULL);
    }
    """
    object load "sg_load"(object, Py_ssize_t)
    bint store "sg_store"(object, Py_ssize_t, object)
    Py_ssize_t small_index "sg_small_index"(object)
