# For the scripts that source it: `on_ranks COUNT PROGRAM…` runs a program on ranks of this machine.

on_ranks() {
    RAYON_NUM_THREADS=1 mpirun --oversubscribe --allow-run-as-root --bind-to none --timeout 240 \
        --mca pml ob1 --mca btl self,vader --mca btl_vader_single_copy_mechanism none \
        --mca mpi_yield_when_idle 1 -n "$@"
}
