! Solves M x = b from Fortran, on unit links, where a constant source has a known solution.
! Each interface is its declaration in twisted_clover.h: enums are c_int, and handles c_ptr.

module twisted_clover
  use, intrinsic :: iso_c_binding
  implicit none

  integer(c_int), parameter :: TWC_OK = 0, TWC_F64 = 100, TWC_HOST = 200, TWC_ALL = 302

  type, bind(c) :: twc_extents
    integer(c_size_t) :: x, y, z, t
  end type

  type, bind(c) :: twc_array
    type(c_ptr) :: data
    integer(c_size_t) :: length
    integer(c_int) :: precision, memory
  end type

  type, bind(c) :: twc_boundary
    real(c_double) :: theta(4) = 0, last_slice(4) = 0
  end type

  type, bind(c) :: twc_solve_report
    integer(c_size_t) :: size
    integer(c_int64_t) :: iterations
    real(c_double) :: residual, seconds
    integer(c_int) :: inner_precision, converged, stop_cause, reserved
  end type

  interface
    type(c_ptr) function twc_last_error() bind(c)
      import
    end function

    integer(c_size_t) function strlen(text) bind(c)
      import
      type(c_ptr), value :: text
    end function

    integer(c_int) function twc_device_open(name, device) bind(c)
      import
      character(kind=c_char), intent(in) :: name(*)
      type(c_ptr), intent(out) :: device
    end function

    integer(c_int) function twc_lattice_create(device, extents, convention, lattice) bind(c)
      import
      type(c_ptr), value :: device, convention
      type(twc_extents), value :: extents
      type(c_ptr), intent(out) :: lattice
    end function

    integer(c_int) function twc_gauge_import(lattice, precision, arrays, count, gauge) bind(c)
      import
      type(c_ptr), value :: lattice
      integer(c_int), value :: precision
      type(twc_array), intent(in) :: arrays(*)
      integer(c_size_t), value :: count
      type(c_ptr), intent(out) :: gauge
    end function

    integer(c_int) function twc_clover_from_gauge(gauge, precision, kappa, csw, clover) bind(c)
      import
      type(c_ptr), value :: gauge
      integer(c_int), value :: precision
      real(c_double), value :: kappa, csw
      type(c_ptr), intent(out) :: clover
    end function

    integer(c_int) function twc_spinor_create(lattice, precision, sites, sources, spinor) bind(c)
      import
      type(c_ptr), value :: lattice
      integer(c_int), value :: precision, sites
      integer(c_size_t), value :: sources
      type(c_ptr), intent(out) :: spinor
    end function

    integer(c_int) function twc_dirac_create(gauge, clover, mu, dirac) bind(c)
      import
      type(c_ptr), value :: gauge, clover
      real(c_double), value :: mu
      type(c_ptr), intent(out) :: dirac
    end function

    integer(c_int) function twc_dirac_set_boundary(dirac, boundary) bind(c)
      import
      type(c_ptr), value :: dirac
      type(twc_boundary), intent(in) :: boundary
    end function

    integer(c_int) function twc_solve_report_init(report, size) bind(c)
      import
      type(twc_solve_report), intent(out) :: report
      integer(c_size_t), value :: size
    end function

    integer(c_int) function twc_dirac_solve(dirac, options, b, x, report) bind(c)
      import
      type(c_ptr), value :: dirac, options, b, x
      type(twc_solve_report), intent(inout) :: report
    end function
  end interface

  abstract interface
    integer(c_int) function spinor_transfer(spinor, arrays, count) bind(c)
      import
      type(c_ptr), value :: spinor
      type(twc_array), intent(in) :: arrays(*)
      integer(c_size_t), value :: count
    end function

    subroutine destroy(handle) bind(c)
      import
      type(c_ptr), value :: handle
    end subroutine
  end interface

  procedure(spinor_transfer), bind(c) :: twc_spinor_import, twc_spinor_export
  procedure(destroy), bind(c) :: twc_spinor_destroy, twc_dirac_destroy, twc_clover_destroy, &
    twc_gauge_destroy, twc_lattice_destroy, twc_device_destroy

contains

  subroutine require(status)
    integer(c_int), intent(in) :: status
    character(kind=c_char), pointer :: text(:)
    if (status == TWC_OK) return
    call c_f_pointer(twc_last_error(), text, [strlen(twc_last_error())])
    print *, text
    error stop
  end subroutine
end module

program constant_source
  use twisted_clover
  implicit none

  integer, parameter :: edge = 4, volume = edge**4
  integer(c_size_t), parameter :: one = 1
  real(c_double), parameter :: kappa = 0.1_c_double, mu = 0.3_c_double, csw = 1.5_c_double

  ! The first index is the fastest, so these are the C arrays with their indices reversed:
  ! (column, row, direction, site) and (colour, spin, site).
  complex(c_double_complex), target :: links(3, 3, 4, volume), psi(3, 4, volume)
  complex(c_double_complex) :: upper
  type(c_ptr) :: device, lattice, gauge, clover, dirac, b, x
  type(twc_array) :: link_array(1), spinor_array(1)
  type(twc_solve_report) :: report
  real(c_double) :: error
  integer :: colour

  links = 0
  do colour = 1, 3
    links(colour, colour, :, :) = 1
  end do
  psi = 1
  link_array = twc_array(c_loc(links), 2 * size(links), TWC_F64, TWC_HOST)
  spinor_array = twc_array(c_loc(psi), 2 * size(psi), TWC_F64, TWC_HOST)

  call require(twc_device_open("cpu" // c_null_char, device))
  call require(twc_lattice_create(device, twc_extents(edge, edge, edge, edge), c_null_ptr, lattice))
  call require(twc_gauge_import(lattice, TWC_F64, link_array, one, gauge))
  call require(twc_clover_from_gauge(gauge, TWC_F64, kappa, csw, clover))
  call require(twc_dirac_create(gauge, clover, mu, dirac))
  call require(twc_dirac_set_boundary(dirac, twc_boundary()))
  call require(twc_spinor_create(lattice, TWC_F64, TWC_ALL, one, b))
  call require(twc_spinor_create(lattice, TWC_F64, TWC_ALL, one, x))

  call require(twc_solve_report_init(report, c_sizeof(report)))
  call require(twc_spinor_import(b, spinor_array, one))
  call require(twc_dirac_solve(dirac, c_null_ptr, b, x, report))
  call require(twc_spinor_export(x, spinor_array, one))

  ! On a constant field with periodic boundaries, M = 1 - 8 kappa + 2 i kappa mu g5.
  upper = cmplx(1 - 8 * kappa, 2 * kappa * mu, c_double_complex)
  error = max(maxval(abs(upper * psi(:, 1:2, :) - 1)), &
              maxval(abs(conjg(upper) * psi(:, 3:4, :) - 1)))
  print '(i0, a, es8.1, a, es8.1)', report%iterations, " iterations, residual", report%residual, &
    ", error", error

  call twc_spinor_destroy(x)
  call twc_spinor_destroy(b)
  call twc_dirac_destroy(dirac)
  call twc_clover_destroy(clover)
  call twc_gauge_destroy(gauge)
  call twc_lattice_destroy(lattice)
  call twc_device_destroy(device)
  if (.not. (error < 1e-8 .and. report%converged /= 0)) error stop
end program
