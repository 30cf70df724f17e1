! SPDX-License-Identifier: GPL-2.0
! The Fortran kernels of test_agreement.py. Each has one innermost loop. A statement on whole
! arrays, which has no DO, is marked as a loop.

subroutine add_r4(a, b, c, n)
  real :: a(n), b(n), c(n)
  do i = 1, n
    a(i) = b(i) + c(i)
  end do
end subroutine

subroutine axpy_r8(y, x, s, n)
  real(8) :: y(n), x(n), s
  do i = 1, n
    y(i) = y(i) + s * x(i)
  end do
end subroutine

subroutine scale_fixed(a, s)
  real(8) :: a(4096), s
  do i = 1, 4096
    a(i) = s * a(i)
  end do
end subroutine

subroutine add_i1(a, b, n)
  integer(1) :: a(n), b(n)
  do i = 1, n
    a(i) = a(i) + b(i)
  end do
end subroutine

subroutine mask_i8(a, b, n)
  integer(8) :: a(n), b(n)
  do i = 1, n
    a(i) = iand(a(i), b(i))
  end do
end subroutine

subroutine modulo_i4(a, b, n)
  integer :: a(n), b(n)
  do i = 1, n
    a(i) = mod(a(i), b(i))
  end do
end subroutine

subroutine multiply_c8(a, b, n)
  complex(8) :: a(n), b(n)
  do i = 1, n
    a(i) = a(i) * b(i)
  end do
end subroutine

subroutine scale_c4(a, s, n)
  complex :: a(n), s
  do i = 1, n
    a(i) = s * conjg(a(i))
  end do
end subroutine

subroutine whole_arrays(a, b, c, n)
  real(8) :: a(n), b(n), c(n)
  a = b * c + 1 ! loop
end subroutine

subroutine assumed_shape(a, b)
  real :: a(:), b(:)
  do i = 1, size(a)
    a(i) = a(i) - b(i)
  end do
end subroutine

subroutine concurrent_r4(a, b, n)
  real :: a(n), b(n)
  do concurrent (i = 1:n)
    a(i) = b(i) ** 2
  end do
end subroutine

subroutine where_r4(a, b, n)
  real :: a(n), b(n)
  where (b > 0) a = b ! loop
end subroutine

subroutine merge_i4(a, b, n)
  integer :: a(n), b(n)
  do i = 1, n
    a(i) = merge(a(i), b(i), a(i) > 9)
  end do
end subroutine

subroutine sum_i4(a, k, n)
  integer :: a(n)
  k = sum(a) ! loop
end subroutine

subroutine dot_r8(a, b, s, n)
  real(8) :: a(n), b(n), s
  s = dot_product(a, b) ! loop
end subroutine

subroutine norm_r4(a, s, n)
  real :: a(n), s
  s = 0
  do i = 1, n
    s = s + abs(a(i))
  end do
end subroutine

subroutine largest_r8(a, s, n)
  real(8) :: a(n), s
  s = 0
  do i = 1, n
    s = max(s, a(i))
  end do
end subroutine

subroutine thomas_r8(a, b, c, n)
  real(8) :: a(n), b(n), c(n)
  do i = 2, n
    a(i) = (b(i) - a(i - 1)) / c(i)
  end do
end subroutine

subroutine backward_r4(a, b, n)
  real :: a(n), b(n)
  do i = n, 1, -1
    a(i) = a(i) + b(i)
  end do
end subroutine

subroutine odd_r8(a, b, n)
  real(8) :: a(n), b(n)
  do i = 1, n, 2
    a(i) = a(i) + b(i)
  end do
end subroutine

subroutine gather_r8(a, b, k, n)
  real(8) :: a(n), b(*)
  integer :: k(n)
  do i = 1, n
    a(i) = a(i) + b(k(i))
  end do
end subroutine

subroutine scatter_r4(a, b, k, n)
  real :: a(*), b(n)
  integer :: k(n)
  do i = 1, n
    a(k(i)) = a(k(i)) + b(i)
  end do
end subroutine

subroutine root_r8(a, b, n)
  real(8) :: a(n), b(n)
  do i = 1, n
    a(i) = sqrt(b(i))
  end do
end subroutine

subroutine sine_r4(a, b, n)
  real :: a(n), b(n)
  do i = 1, n
    a(i) = sin(b(i))
  end do
end subroutine

subroutine call_external(a, n)
  real :: a(n)
  do i = 1, n
    call opaque(a(i))
  end do
end subroutine

subroutine search_r8(a, s, k, n)
  real(8) :: a(n), s
  do i = 1, n
    if (a(i) > s) exit
  end do
  k = i
end subroutine

subroutine newton_r8(x, s)
  real(8) :: x, s
  do while (abs(x * x - s) > 1d-9)
    x = (x + s / x) / 2
  end do
end subroutine

subroutine jacobi_r8(a, b, n)
  real(8) :: a(n, n), b(n, n)
  do j = 2, n - 1
    do i = 2, n - 1
      a(i, j) = (b(i - 1, j) + b(i + 1, j) + b(i, j - 1) + b(i, j + 1)) / 4
    end do
  end do
end subroutine

subroutine seidel_r8(a, n)
  real(8) :: a(n, n)
  do j = 2, n - 1
    do i = 2, n - 1
      a(i, j) = (a(i - 1, j) + a(i + 1, j) + a(i, j - 1) + a(i, j + 1)) / 4
    end do
  end do
end subroutine

subroutine by_rows_r4(a, b, n)
  real :: a(n, n), b(n, n)
  do i = 1, n
    do j = 1, n
      a(i, j) = a(i, j) + b(i, j)
    end do
  end do
end subroutine

subroutine matmul_r4(c, a, b, n)
  real :: c(n, n), a(n, n), b(n, n)
  do j = 1, n
    do k = 1, n
      do i = 1, n
        c(i, j) = c(i, j) + a(i, k) * b(k, j)
      end do
    end do
  end do
end subroutine
