import java.io.StringReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Properties;
import java.util.StringJoiner;

/** Reads properties files, with a NUL between two, and prints each as one line of JSON. */
class ReadProperties {
    public static void main(String[] arguments) throws Exception {
        for (String text : Files.readString(Path.of(arguments[0])).split("\0", -1)) {
            System.out.println(read(text));
        }
    }

    static String read(String text) throws Exception {
        Properties properties = new Properties();
        try {
            properties.load(new StringReader(text));
        } catch (IllegalArgumentException malformed) {
            return "null";
        }
        StringJoiner pairs = new StringJoiner(",", "[", "]");
        properties.forEach((key, value) -> pairs.add("[" + bytes(key) + "," + bytes(value) + "]"));
        return pairs.toString();
    }

    static String bytes(Object text) {
        return Arrays.toString(text.toString().getBytes(StandardCharsets.UTF_8));
    }
}
