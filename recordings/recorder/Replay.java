import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.*;
import java.util.concurrent.locks.LockSupport;

/** Replays a trace on a ThreadPoolExecutor. Arguments: trace, seconds, core, max, capacity, keep-alive ms. */
public class Replay {
    public static void main(String[] args) throws Exception {
        List<String> rows = Files.readAllLines(Path.of(args[0]));
        var pool = new ThreadPoolExecutor(Integer.parseInt(args[2]), Integer.parseInt(args[3]),
                Long.parseLong(args[5]), TimeUnit.MILLISECONDS, new ArrayBlockingQueue<>(Integer.parseInt(args[4])));
        var served = new ConcurrentLinkedQueue<long[]>();
        int[] workers = new int[10 * Integer.parseInt(args[1])];
        long zero = System.nanoTime() + 2_000_000_000L;
        var sampler = new Thread(() -> {
            for (int sample = 0; sample < workers.length; sample++) {
                sleepUntil(zero + sample * 100_000_000L);
                workers[sample] = pool.getPoolSize();
            }
        });
        sampler.start();
        for (String row : rows.subList(1, rows.size())) {
            String[] fields = row.split(",");
            long arrival = zero + nanos(fields[0]), work = nanos(fields[1]);
            sleepUntil(arrival);
            try {
                pool.execute(() -> {
                    long began = System.nanoTime();
                    sleepUntil(began + work);
                    served.add(new long[] {Thread.currentThread().getId(), arrival, began, work, System.nanoTime()});
                });
            } catch (RejectedExecutionException rejected) {
                // It is missing from those served.
            }
        }
        sampler.join();
        pool.shutdown();
        pool.awaitTermination(1, TimeUnit.MINUTES);
        System.out.println(java.util.Arrays.toString(workers));
        System.out.println(java.util.Arrays.deepToString(served.toArray()));
    }

    static long nanos(String seconds) {
        return Math.round(Double.parseDouble(seconds) * 1e9);
    }

    static void sleepUntil(long time) {
        for (long left; (left = time - System.nanoTime()) > 0; ) {
            LockSupport.parkNanos(left);
        }
    }
}
