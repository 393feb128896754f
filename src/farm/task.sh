# Slurm sends USR2 shortly before the time limit. The task then saves its frame and is requeued, as it
# is after a crash or on an unfit device. TERM means that Slurm itself is ending it, or requeueing it.
# USR1 is passed on, for a snapshot. The task starts with it ignored, so that an early one cannot kill it.
trap '' USR1
"$@" &
task=$!
trap 'signalled=yes; kill -USR1 "$task"' USR1
trap 'signalled=yes; ending=late; kill "$task"' USR2
trap 'signalled=yes; ending=asked; kill "$task"' TERM
# A signal ends `wait` with a code above 128, though the task has not ended.
while
    signalled=
    wait "$task"
    code=$?
    [ "$code" -gt 128 ] && [ -n "$signalled" ]
do :; done
case ${ending:-own}:$code in
    *:0 | asked:* | own:130 | own:143) ;;
    late:* | own:5 | own:1[3-9][0-9])
        if [ "${SLURM_RESTART_COUNT:-0}" -lt "$retries" ]; then
            echo "the task ended with code $code, and is requeued" >&2
            # An array's own id would mean all of its tasks.
            scontrol requeue "${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}"
        fi
        ;;
esac
exit "$code"
